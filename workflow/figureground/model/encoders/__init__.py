"""Frozen pretrained networks, one module a family."""
