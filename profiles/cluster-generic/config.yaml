# snakemake --profile profiles/cluster-generic --config preset=paper
# Copy it, and put in your scheduler's commands. These are SLURM's.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  sbatch --parsable --output=.snakemake/cluster-%j.log --cpus-per-task={threads}
  --mem={resources.mem_mb} --time={resources.runtime} --gres=gpu:{resources.gpu}
# It prints running, success or failed. Without it, a job that is killed is waited for for ever.
cluster-generic-status-cmd: status.sh
cluster-generic-cancel-cmd: scancel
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
