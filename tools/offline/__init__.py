"""The GPU campaign, and the bundle that takes it to a machine without a network."""
