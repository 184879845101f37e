# snakemake --profile profiles/slurm --config preset=paper
# Copy it, and add your slurm_account and slurm_partition under default-resources.
executor: slurm
jobs: 50
# Outputs may take a while to show on a shared file system.
latency-wait: 60
keep-going: true
# A node's home folder may be read-only, so caches go elsewhere, and Snakemake's is not shared.
precommand: export XDG_CACHE_HOME="$PWD/.snakemake/home"
shared-fs-usage:
  - input-output
  - persistence
  - software-deployment
  - software-deployment-cache
  - sources
  - storage-local-copies

# A job that is pre-empted, or runs out of time or memory, is submitted again with more of both,
# and continues from its checkpoint. Times are in minutes.
retries: 3
default-resources:
  mem_mb: 4000 * attempt
  runtime: 30 * attempt
  gpu: 0
set-resources:
  features: &fitting
    mem_mb: 8000 * attempt
    runtime: 120 * attempt
  tokens: *fitting
  score: *fitting
  context: *fitting
  audition: *fitting
  cues: *fitting
  removal: *fitting
  train:
    mem_mb: 8000 * attempt
    runtime: 240 * attempt

# Short jobs share a submission, in which they take turns at these cores and one GPU.
groups:
  decode: prepare
  render: prepare
  split: prepare
  evaluate: scoring
group-components:
  scoring: 8
cores: 4
resources:
  gpu: 1
set-resource-scopes:
  gpu: local
