"""Finds what gives the class away besides the object, and tests a user's model on it."""
