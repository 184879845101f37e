# Snakemake applies this over any --profile, key by key, so it holds nothing site-specific.
# A job's folder is named after its settings, code and inputs, so other triggers add only noise.
rerun-triggers: [mtime]
# A record is written last and atomically, so one that exists is complete.
ignore-incomplete: true
# The workflow and each job take locks of their own, which a killed run does not leave in the way.
nolock: true
# Jobs are alike, so solving for the best order would only cost time.
scheduler: greedy
# So would weighing thousands of ready jobs anew whenever one ends.
scheduler-subsample: 200
