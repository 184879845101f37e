"""Measures trained models. It is the only code that scores test labels."""
