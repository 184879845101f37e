# The published grids and settings. Each method's defaults are its paper's, so little is set here.
about: The published networks, schedules and data.
seeds: [0, 1, 2]

studies:
  digits:
    kind: template
    title: Digits from one glyph a class
    about: >-
      The classifier is trained on ten printed glyphs, warped and set in synthetic contexts, and
      sees no handwriting until it is scored.
    published: {study: Jin21, dataset: mnist, citation: Jin and Rinard 2021}
    templates: digit-glyphs
    data: mnist
    snapshots: 60  # every 5 of 300 epochs
    experiments:
      baseline: {method: context-agnostic, contexts: fresh, pgd_steps: 0}
      random-context: {method: context-agnostic, contexts: kept, pgd_steps: 0}
      refinement-only: {method: context-agnostic, contexts: kept}
      bias-correction: {method: context-agnostic, contexts: previous, pgd_steps: 0}
      full: {method: context-agnostic, contexts: previous}

  colored-mnist:
    kind: bias
    title: Colored MNIST
    about: >-
      In training, nearly every digit has the usual colour of its class. In scoring, colour says
      nothing of the class, so a classifier that reads only colour gets 10%.
    published: {study: Qi22, dataset: cmnist, citation: Qi et al. 2022}
    data: mnist
    context: colour
    ratios: [99.9, 99.8, 99.5, 99, 98, 95]
    snapshots: 10
    oracle_holdout: 0.2
    methods:
      lff: &floor
        lambda_w:
          per_setting: {99.9: 2e-5, 99.8: 2e-5, 99.5: 2e-5, 99: 1e-4, 98: 2e-4, 95: 1e-3}
      irmcon-ipw: *floor
    experiments:
      erm: {}
      lff: {}
      irmcon-ipw: {}
