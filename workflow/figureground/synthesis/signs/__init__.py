"""Synthetic photographs of coloured artwork, such as road signs and logos."""
