"""Synthetic photographs of products, from their catalogue pictures."""
