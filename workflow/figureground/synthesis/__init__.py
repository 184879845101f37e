"""Draws training images from templates, a whole batch at a time, on any device."""
