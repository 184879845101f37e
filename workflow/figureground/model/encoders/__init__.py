"""Frozen pretrained networks. Each module is a family: a `FAMILY` and a subclass of `Encoder`."""
