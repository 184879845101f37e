# Any key can also be set for one run: snakemake --cores 2 --config preset=laptop seeds=0,1
# docs/configuration.md has the details.

preset: demo        # demo, laptop, paper, or the path of your own .yaml

# Narrow the preset, as a list or comma-separated. null runs all that it has.
studies: null       # digits, signs, omniglot, colored-mnist, corrupted-cifar, bar, pacs, ...
settings: null      # 99, 95, 20-way, photo, ...
experiments: null   # full, erm, irmcon-ipw, ...
seeds: null

# Changes to the preset's studies, in the shape of workflow/presets/*.yaml:
# overrides:
#   colored-mnist:
#     experiments:
#       erm: {optimiser: {lr: 1e-2}}                              # change one
#       no-penalty: {base: irmcon-ipw, context: {lambda_irm: 0}}  # add one

# Studies of your own images, as {pets: {images: pets/, methods: [erm, jtt]}}; see docs/own-study.md.
own: null

precision: mixed    # bfloat16 or INT8 where that is faster, or full
selection: last     # the checkpoint to report: last, train-accuracy or rare-contexts
sources: null       # data sets of your own, or stand-ins, as {cifar10: cifar10-subset}

# Changing these retrains nothing.
results: results    # the folder for downloads, caches, runs and the report
mirror: null        # a folder tried before the network; default $FIGUREGROUND_MIRROR
device: auto        # auto (a CUDA GPU if there is one, else the CPU), cpu, cuda or mps
threads: 1          # for each training job
jobs_per_gpu: 1
checkpoint_seconds: 60
tensorboard: false  # also write training curves under results/tensorboard
