# Every table on two CPU cores. Networks and schedules were chosen on MNIST's training images.
base: paper
about: The full data sets, with smaller networks and shorter schedules than the published ones.

studies:
  digits:
    note: A smaller network than the published one, trained for 2,000 updates instead of 6,000.
    snapshots: 10
    methods:
      context-agnostic:
        network: small-digit-net
        updates: 2000
        optimiser: {lr: 4e-3, cosine: true}

  colored-mnist:
    note: >-
      The published network, trained for 25 epochs instead of 50 (LfF: 100), with sampling scores
      from 2 epochs of minibatches.
    oracle_holdout: 0
    methods:
      # The same schedule for all three, so that the last checkpoint is a settled one.
      erm: &schedule
        epochs: 25
        optimiser: {decay_at: [0.6]}
      lff: *schedule
      irmcon-ipw:
        <<: *schedule
        score: {epochs: 2, batch_size: 256}
