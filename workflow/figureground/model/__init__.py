"""A saved model: its encoder and network, and loading, using and exporting it."""
