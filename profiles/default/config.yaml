# Snakemake applies this over any --profile, key by key, so it holds nothing site-specific.
rerun-incomplete: true
# A job's folder is named after its settings, code and inputs, so other triggers add only noise.
rerun-triggers: [mtime]
