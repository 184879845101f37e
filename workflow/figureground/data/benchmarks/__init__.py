"""Public data sets: their catalogue, downloads, readers and published splits."""
