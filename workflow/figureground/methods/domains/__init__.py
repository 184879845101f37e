"""Methods that learn from several named domains, to generalise to another."""
