"""Measures trained models. The only code that scores test labels."""
