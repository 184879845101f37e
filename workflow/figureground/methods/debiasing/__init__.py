"""Methods that learn from biased real images."""
