"""Keeps measured runs under `results/reference/`, and writes the tables of the docs."""
