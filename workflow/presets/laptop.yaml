# Every table on two CPU cores. Networks and schedules were chosen on development data.
base: paper
about: The full data sets, with smaller networks and shorter schedules than the published ones.

studies:
  digits:
    note: >-
      The paper's five variants have a smaller network than the published one, trained for 2,000
      updates instead of 6,000, at a higher and decaying learning rate.
    snapshots: 10
    methods:
      context-agnostic:
        network: small-digit-net
        updates: 2000
        optimiser: {lr: 4e-3, cosine: true}
    experiments:
      tuned:
        about: &tuned Our recipe. Each glyph is traced into strokes and rewritten by an unsteady pen.
        method: stroke
      tuned-fonts:
        about: The same, from several fonts.
        base: tuned
        templates: handwriting-fonts
      short:
        about: The tuned recipe at a third of its length, and the control for the rows below.
        base: tuned
        updates: 1000
        seeds: [0]
      short-no-strays:
        about: Strokes neither miss, bow nor stop short.
        base: short
        hand: {miss: 0, bow: 0, cut: 0}
      short-no-tails:
        about: Strokes do not run on.
        base: short
        hand: {tails: 0}
      short-no-loops:
        about: Corners get no loops.
        base: short
        hand: {loops: 0}
      short-no-elastic:
        about: No smooth distortions or changes of proportion.
        base: short
        hand: {elastic: 0, tremor: 0, proportions: 0}
      short-no-centring:
        about: Real images are only resized, and training frames are looser to make up for it.
        base: short
        framing: resize
        hand: {misfit: 0.2}
      short-no-ghost:
        about: Without the paper's bias correction.
        base: short
        ghost: 0
      short-refined:
        about: With the paper's refinement, in two steps.
        base: short
        pgd_steps: 2

  omniglot:
    note: >-
      The paper's five variants have a far smaller network than the published one, and 400 updates
      of 2 images a class instead of 3,000 of 5.
    snapshots: 3
    methods:
      context-agnostic:
        network: stroke-net
        drawn_at: 56
        updates: 400
        rounds: 2
        optimiser: {lr: 4e-3, cosine: true}
      stroke:
        updates: {per_setting: {5-way: 600, 20-way: 1800}}
    experiments:
      baseline: &ablation {episodes: 10}  # as in the paper's ablations
      random-context: *ablation
      refinement-only: *ablation
      bias-correction: *ablation
      full: *ablation
      tuned: {about: *tuned, method: stroke}

  colored-mnist:
    note: >-
      The published network, trained for 25 epochs instead of 50 (LfF: 100). All three methods get
      the rate decay of irmcon-ipw, whose sampling scores come from 2 epochs of minibatches.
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
