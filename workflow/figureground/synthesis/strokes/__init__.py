"""Synthetic handwriting, from line glyphs."""
