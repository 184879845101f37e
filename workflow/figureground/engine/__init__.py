"""Jobs, their fingerprints, and running them under Snakemake. It knows nothing of images."""
