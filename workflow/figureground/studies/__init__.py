"""Turns presets and commands into one graph of jobs. Imports no torch."""
