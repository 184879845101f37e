# The methods of both papers in a few minutes, on data that comes with the dependencies.
base: paper
about: >-
  A demonstration on a small sample of real digits. Its figures are not comparable with the published
  ones.
seeds: [0]

studies:
  signs: null
  grocery: null
  unknown-signs: null
  scenes: null
  omniglot: null
  balanced-mnist: null
  mnist-checkpoints: null
  mnist-search: null
  colour-classes: null
  cloudy-mnist: null
  stamped-cifar: null
  corrupted-cifar: null
  bar: null
  bar-pretrained: null
  waterbirds: null
  waterbirds-resnet50: null
  celeba: null
  pacs: null
  pacs-scratch: null
  shortcuts: null

  digits:
    note: The published training has a larger network and 6,000 updates.
    templates: font-digits
    data: mnist-5k-whole
    snapshots: 10
    methods:
      context-agnostic:
        network: small-digit-net
        updates: 1200
        optimiser: {lr: 4e-3, cosine: true}
    experiments: {full-batch-norm: null}

  colored-mnist:
    note: >-
      The published training has 60,000 digits, and so more in unusual colours, and 50 epochs.
    data: mnist-5k
    # Reweighting needs unusual images: at 99, one copy has four a class, and gains under 10 points.
    # With far more epochs, plain training catches up at 95.
    copies: 3
    ratios: [99, 98, 95]
    oracle_holdout: 0
    analysed: [98]
    only: [erm, lff, irmcon-ipw, context-swap]
    training: {epochs: 10, optimiser: {decay_at: [0.6]}}
    methods:
      irmcon-ipw:
        score: {epochs: 5, batch_size: 256}
        context: {steps: 200}
