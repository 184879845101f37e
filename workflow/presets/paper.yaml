# The published grids and settings. Each method's defaults are its paper's, so little is set here.
about: The published networks, schedules and data.
seeds: [0, 1, 2]

studies:
  digits:
    kind: template
    title: Digits from one glyph a class
    about: >-
      The classifier is trained on printed glyphs, warped and set in synthetic contexts, and
      sees no handwriting until it is scored.
    published: {study: Jin21, dataset: mnist, citation: Jin and Rinard 2021}
    templates: digit-glyphs
    data: mnist
    snapshots: 60  # every 5 of 300 epochs
    experiments: &variants
      baseline:
        about: Warped templates on fresh noise.
        method: context-agnostic
        contexts: fresh
        pgd_steps: 0
      random-context:
        about: Noise backgrounds are kept and shuffled among the classes.
        method: context-agnostic
        contexts: kept
        pgd_steps: 0
      refinement-only:
        about: As random-context, and each image is nudged to be harder for the model.
        method: context-agnostic
        contexts: kept
      bias-correction:
        about: Each training image becomes the background of the next, of any class.
        method: context-agnostic
        contexts: previous
        pgd_steps: 0
      full: &full
        about: Bias correction and refinement together, the method of Jin and Rinard.
        method: context-agnostic
        contexts: previous

  signs:
    kind: template
    title: Traffic signs from one pictogram a class
    about: >-
      The classifier is trained on 43 drawings, posed before synthetic backgrounds, and sees no
      photograph until it is scored.
    published:
      study: Jin21
      dataset: gtsrb
      citation: Jin and Rinard 2021
      later: {Silva22: da Silva and Fernandes 2022}
      note: >-
        VPE, MatchNet, QuadNet, ML and MADA are scored on 21 unseen classes only. The row of
        da Silva and Fernandes is from their README, and learns from drawings of their own alone.
    templates: pictograms
    artwork: sign
    mask: bright-flood
    data: gtsrb
    analyses: [theory, attack]
    snapshots: 60
    methods:
      context-agnostic:
        network: sign-net
        frozen_norm: false
        drawn_at: 64
        ramp: [0.0067, 0.54]  # epochs 2 to 162 of 300
        augmentation: {rotation: 5, scale: [0.65, 1.05], shear: 5, blur: 9}
        refresh: 0.17
        noise: 1
        pgd_step_size: 0.007843  # 2/255
    experiments:
      <<: *variants
      full:
        <<: *full
        analyses: &all [theory, attack, saliency]
      real2sim:
        about: The same network, trained on real photographs.
        analyses: *all

  omniglot:
    kind: template
    title: Omniglot from one font glyph a character
    about: >-
      Each episode draws characters from ten alphabets, trains a fresh classifier on their printed
      glyphs, and scores it on all 20 handwritten copies of each.
    published: {study: Jin21, dataset: omniglot, citation: Jin and Rinard 2021}
    templates: omnifont
    stroke_width: 5
    data: omniglot
    ways: [5, 20]
    episodes: 20
    development: [Ge_ez, Sylheti, Syriac_(Serto)]
    seeds: [0]
    snapshots: 5  # the paper checks 30, which at 45 MB each would take 27 GB a run
    methods:
      context-agnostic:
        network: preact-resnet18
        frozen_norm: false
        size: 28
        updates: 3000
        ramp: [0.0133, 0.3467]  # epochs 2 to 52 of 150
        augmentation: {scale: [0.75, 1.1], shear: 20, perspective: 0.25, blur: 3, threshold: 1}
    experiments: *variants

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
      erm:
        about: Ordinary training, which is free to take the shortcut.
      lff:
        about: Learning from Failure stresses the images that a shortcut-taking network gets wrong.
      irmcon-ipw:
        about: >-
          Learns the context without labels for it, then stresses the images whose context does not
          give their class away. The method of Qi et al.
