# The methods of both papers in a few minutes, on data that comes with the dependencies.
base: paper
about: >-
  A demonstration on a small sample of real digits, with one seed. Its figures are not comparable
  with the published ones.
seeds: [0]

studies:
  signs: null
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
  pacs: null
  pacs-scratch: null

  digits:
    note: A smaller network than the published one, trained for 1,200 updates instead of 6,000.
    templates: font-digits
    data: mnist-5k-whole
    snapshots: 10
    methods:
      context-agnostic:
        network: small-digit-net
        updates: 1200
        optimiser: {lr: 4e-3, cosine: true}

  colored-mnist:
    note: >-
      4,000 training images instead of 60,000, so a fifteenth as many have an unusual colour, and
      shorter schedules.
    data: mnist-5k
    # Beyond 99, a class has two unusual images or fewer here: too few for reweighting to show much.
    ratios: [99, 98, 95]
    oracle_holdout: 0
    analysed: [98]
    only: [erm, lff, irmcon-ipw, context-swap]
    methods:
      erm: &schedule
        epochs: 50
        optimiser: {decay_at: [0.6]}
      lff: *schedule
      context-swap: *schedule
      irmcon-ipw:
        <<: *schedule
        score: {epochs: 10, batch_size: 256}
        context: {steps: 200}
