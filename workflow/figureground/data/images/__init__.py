"""Decodes image files as people really save them."""
