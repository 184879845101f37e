"""Finds a user's images and their labels, however they are laid out. Imports no torch."""
