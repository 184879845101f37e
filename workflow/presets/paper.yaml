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
    experiments:
      <<: &variants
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
      full-batch-norm:
        about: As full, but batch norm trains, as it does in the authors' code for signs.
        base: full
        frozen_norm: false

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
        augmentation: {rotation: 5, scale: [0.65, 1.05], shear: 5, blur: 9, widest_odds: 1}
        refresh: 0.17
        noise: 1
        pgd_step_size: 0.007843  # 2/255
    experiments:
      <<: *variants
      full:
        <<: *full
        analyses: &all [theory, attack, saliency]
      full-quarter:
        about: As full, with a narrower network and fewer images in an update, for a CPU.
        base: full
        network: quarter-sign-net
        rounds: 1
        analyses: []
      full-quarter-cosine:
        about: The same at ten times the learning rate, which then decays to nothing.
        base: full-quarter
        optimiser: {lr: 1e-3, cosine: true}
      real2sim:
        about: The same network, trained on real photographs.
        analyses: *all

  grocery:
    kind: template
    title: Groceries from one catalogue picture a class
    about: >-
      A frozen image-text encoder describes 81 catalogue pictures, composites of them and their
      names, and is scored on photographs from shops.
    templates: grocery
    artwork: product
    backbone: google/siglip2-base-patch16-224
    data: grocery
    analyses: []
    snapshots: 1
    experiments:
      nearest:
        about: The nearest picture, by the cosine of embeddings.
        method: product
        composites: 0
        whiten: false
        patch_weight: 0
        colour_weight: 0
        names: none
        familiarity: false
      product:
        about: What `learn` does. Composites, colours, whitening and names.
      codes: {about: With names such as sku-2001., base: product, names: codes}
      no-composites: {about: Without composites., base: product, composites: 0}
      no-colour: {about: Without the colour histogram., base: product, colour_weight: 0}
      no-whitening: {about: Without whitening., base: product, whiten: false}
      dinov2:
        about: What `learn --backbone facebook/dinov2-small` does, with attended patches.
        method: product
        backbone: facebook/dinov2-small
      no-patches: {about: DINOv2 without the attended patches., base: dinov2, patch_weight: 0}
      1-photo: {about: With one real photo a class too., base: product, photos: 1}
      1-photo-alone: {about: That photo without the picture., base: 1-photo, pictures: false}
      5-photos: {about: With five real photos a class too., base: product, photos: 5}
      5-photos-alone: {about: Those photos without the picture., base: 5-photos, pictures: false}
      half-known:
        about: It learns half of the classes, and is shown all.
        base: product
        known: 0.5
        calibrate: true
        reject: true
        analyses: [rejection]

  unknown-signs:
    kind: template
    title: Traffic signs, half of them unknown
    about: >-
      The classifier is trained on the drawings of half the classes, and should answer "none of
      these" to photographs of the others.
    note: Accuracy is on the classes that were learned.
    templates: pictograms
    artwork: sign
    data: gtsrb
    known: 0.5
    analyses: [rejection]
    snapshots: 1
    experiments:
      plain:
        about: The recipe of `learn`, which can only refuse by a low confidence.
        method: sign
        updates: 2400
      decoys:
        about: That of `learn --reject`, which also trains on altered drawings as no class.
        method: sign
        updates: 3600
        batch_size: 48
        decoys: 32
        decoy_drawings: 1080
        reconstruction: 3
        label_smoothing: 0.3
      shipped:
        about: That model as `learn --reject` delivers it, calibrated on synthetic images.
        base: decoys
        calibrate: true
        reject: true

  scenes:
    kind: template
    title: Traffic signs in whole scenes, from one pictogram a class
    about: >-
      A detector is trained on 43 drawings before synthetic backgrounds, and sees no street until
      it is scored.
    note: Accuracy is here the mean average precision at an IoU of 0.5.
    templates: pictograms
    artwork: sign
    data: gtsdb
    analyses: [scenes]
    snapshots: 1
    experiments:
      detector:
        about: A small network proposes boxes of any class, and the sign reader names or refuses each.
        method: sign-detector
        updates: 6000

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
        augmentation:
          {scale: [0.75, 1.1], shear: 20, perspective: 0.25, blur: 3, widest_odds: 1, threshold: 1}
    experiments: *variants

  colored-mnist:
    kind: bias
    title: Colored MNIST
    about: >-
      In training, nearly every digit has the usual colour of its class. In scoring, colour says
      nothing of the class, so a classifier that reads only colour gets 10%.
    published:
      study: Qi22
      dataset: cmnist
      citation: &qi Qi et al. 2022
      names: {feat-aug: DFA, lff-memory: LfF, lambda-0: lam=0, lambda-2: lam=2, lambda-5: lam=5}
    data: mnist
    context: colour
    ratios: [99.9, 99.8, 99.5, 99, 98, 95]
    snapshots: 10
    oracle_holdout: 0.2
    analyses: [diagnostics]
    analysed: [99.5]
    training: &schedule
      epochs: 50
      optimiser: {decay_at: [0.6], decay: 0.2}  # at epoch 30
    methods:
      irmcon-ipw: &floor
        lambda_w:
          per_setting: {99.9: 2e-5, 99.8: 2e-5, 99.5: 2e-5, 99: 1e-4, 98: 2e-4, 95: 1e-3}
      lff:
        <<: *floor
        optimiser: {decay_at: []}  # as in its own paper, and where it matches the published figures
      feat-aug: *floor
      groupdro: {by_class: true}
    experiments:
      erm: &erm
        about: Ordinary training, which is free to take the shortcut.
      rebias: &rebias
        about: Keeps its features independent of a network that can see only small patches.
      end: &end
        about: Pushes apart the features of one context, and pulls together those of one class.
      lff: &lff
        about: Learning from Failure stresses the images that a shortcut-taking network gets wrong.
      feat-aug: &feat-aug
        about: Learns an object code and a context code, and swaps the context codes of images.
      irmcon-ipw: &irmcon
        about: >-
          Learns the context without labels for it, then stresses the images whose context does not
          give their class away. The method of Qi et al.
      context-swap: &swap
        about: >-
          Ours. Infers the context without labels for it, and trains on images moved into the
          contexts of other classes, by operators that it chooses itself.
      jtt: &jtt
        about: Just Train Twice repeats the images that a brief first training gets wrong.
      logit-correction: &correction
        about: Discounts each class by how usual it is in the context that a second network guesses.
      dfr: &dfr
        about: Ordinary training, then a new last layer from held-out images with balanced contexts.
      groupdro: &groupdro
        about: Shifts weight to the groups of images with the highest loss.
      group-reweighting: &reweighting
        about: Draws every group, of one class in one context, equally often.
      lisa: &lisa
        about: Blends images of one class across contexts, or of one context across classes.
      lambda-0: {about: Without the IRM penalty., base: irmcon-ipw, context: {lambda_irm: 0}}
      lambda-2: {about: With twice the penalty., base: irmcon-ipw, context: {lambda_irm: 2}}
      lambda-5: {about: With five times the penalty., base: irmcon-ipw, context: {lambda_irm: 5}}
      scalar-penalty:
        about: The penalty as the paper writes it, with one multiplier instead of one a column.
        base: irmcon-ipw
        context: {penalty: scalar}
        settings: &ablated [99.5]
      lff-memory:
        about: Weights come from moving averages of each image's losses, as in the code of Nam et al.
        base: lff
        memory: 0.7
      lff-no-memory: {about: The same as lff., base: lff, settings: [99.9, 99.8], optional: true}
      irmcon-ipw-cosine:
        about: >-
          The context encoder's learning rate decays to nothing, and an environment has one
          ordinary image in place of three, so the encoder confuses fewer colours.
        base: irmcon-ipw
        context: {optimiser: {lr: 8e-3, cosine: true}, common: 1}
        settings: [99.9, 99.8]
      irmcon-ipw-no-floor: &no-floor
        about: With lambda_w at 0.
        base: irmcon-ipw
        lambda_w: 0
        settings: &swept [99.5, 99, 98, 95]
      irmcon-ipw-low-floor: &low-floor
        about: With lambda_w at 0.0001.
        base: irmcon-ipw
        lambda_w: 1e-4
        settings: [99.5, 98, 95]  # at 99 it is the published value
      irmcon-ipw-mid-floor: &mid-floor
        about: With lambda_w at 0.001.
        base: irmcon-ipw
        lambda_w: 1e-3
        settings: [99.5, 99, 98]  # likewise at 95
      irmcon-ipw-high-floor: &high-floor
        about: With lambda_w at 0.01.
        base: irmcon-ipw
        lambda_w: 0.01
        settings: *swept
      lff-no-floor: {<<: *no-floor, base: lff}
      lff-low-floor: {<<: *low-floor, base: lff}
      lff-mid-floor: {<<: *mid-floor, base: lff}
      lff-high-floor: {<<: *high-floor, base: lff}
    tables:
      methods: &methods
        title: methods (Table 1 of Qi et al., then later ones)
        experiments: [erm, rebias, end, lff, feat-aug, irmcon-ipw, jtt, logit-correction, dfr, groupdro, context-swap]
      penalty:
        title: the IRM penalty (Table 4)
        experiments: [lambda-0, irmcon-ipw, lambda-2, lambda-5, scalar-penalty]
      encoder:
        title: variants of the two reweighting methods
        experiments: [lff, lff-memory, irmcon-ipw, irmcon-ipw-cosine]
      floor:
        title: the floor on the weights
        sweep: lambda_w
        experiments:
          [lff, lff-no-floor, lff-low-floor, lff-mid-floor, lff-high-floor, irmcon-ipw,
           irmcon-ipw-no-floor, irmcon-ipw-low-floor, irmcon-ipw-mid-floor, irmcon-ipw-high-floor]

  balanced-mnist:
    kind: bias
    title: Colored MNIST without bias
    about: >-
      Colour says nothing of the class in training either. There is nothing to correct, so a sound
      method does no worse than ordinary training.
    data: mnist
    context: colour
    ratios: [10]
    analyses: [diagnostics]
    training: *schedule
    methods:
      lff: {lambda_w: 2e-5}
    experiments: {erm: *erm, lff: *lff, irmcon-ipw: *irmcon, context-swap: *swap}

  mnist-checkpoints: &selected
    kind: bias
    title: Colored MNIST, with checkpoints chosen without labels
    about: >-
      Can inferred contexts pick the checkpoint that both papers pick with unbiased data? Each
      method is trained twice more, each time without half of the images in rare contexts.
    data: mnist
    context: colour
    ratios: [99.9, 99.8, 99.5, 99, 98, 95]
    selection: rare-contexts
    training: *schedule
    methods: {lff: *floor, irmcon-ipw: *floor, groupdro: {by_class: true}}
    experiments: {erm: *erm, lff: *lff, irmcon-ipw: *irmcon, groupdro: *groupdro}

  mnist-search:
    <<: *selected
    title: Colored MNIST, with lambda_w chosen without labels
    about: One configuration for every ratio, in place of a published lambda_w for each.
    search: {trials: 3, space: {lambda_w: [2e-4, 1e-3]}}  # besides the default, 2e-5
    methods: {}
    experiments: {irmcon-ipw: *irmcon}

  colour-classes:
    kind: bias
    title: A task whose class is the colour
    about: >-
      The colour of the ink is what is asked for, and the digit says nothing. A method that always
      swapped colours would destroy it.
    data: mnist
    context: colour
    reverse: true
    ratios: [10]
    training: {epochs: 50}
    experiments: &pair {erm: *erm, context-swap: *swap}

  cloudy-mnist:
    kind: bias
    title: MNIST on coloured clouds
    about: Each class has its usual two colours of cloud. No method was developed on this context.
    data: mnist
    context: clouds
    ratios: [99.5]
    training: {epochs: 50}
    experiments: *pair

  stamped-cifar:
    kind: bias
    title: CIFAR-10 with stamps
    about: Each class has its usual mark in a corner. No method was developed on this context.
    data: cifar10
    context: stamp
    severity: 5
    ratios: [99.5]
    training: {network: narrow-resnet18, epochs: 50, flip: true}
    experiments: *pair

  corrupted-cifar:
    kind: bias
    title: Corrupted CIFAR-10
    about: >-
      In training, nearly every photograph has the usual corruption of its class, such as noise or
      blur. In scoring, the corruption says nothing of the class.
    note: Frost is drawn, where the original blends in photographs.
    published: {study: Qi22, dataset: cifar10c, citation: *qi, names: {feat-aug: DFA}}
    data: cifar10
    context: corruption
    severity: 5
    ratios: [99.5, 99, 98, 95]
    oracle_holdout: 0.2
    analyses: [diagnostics]
    analysed: [95]
    training: {<<: *schedule, network: narrow-resnet18, flip: true}
    methods:
      rebias: {bias_network: patch-net}
      lff: &cifar-floor
        lambda_w: &by-ratio {per_setting: {99.5: 1e-5, 99: 1e-5, 98: 5e-3, 95: 1e-2}}
      feat-aug: {<<: *cifar-floor, code: 512, lambda_bias: 1}
      groupdro: {by_class: true}
      irmcon-ipw:
        lambda_w: *by-ratio
        embed_views: true
        head_width: 768
        head_slope: 0.2
        head_optimiser: {lr: 2e-3, decay_at: [0.6], decay: 0.1}
        score: {network: context-cnn, loss: ce, epochs: 50, batch_size: 256, optimiser: {lr: 1e-3}}
        context:
          network: context-cnn
          steps: 6400
          optimiser: {lr: 2e-3, decay_at: [0.75]}
          dimensions: 64
          temperature: 1
          augment: turns
          redraw_every: 1
          candidates: 1000
          top: 0.01
          top_fill: 0.0625
          rare: 60
          common: 0
          strictness: 0.8
          fewest: 5
          mixed: 60
          class_loss: 2
    experiments:
      erm: *erm
      rebias: *rebias
      end: *end
      lff: *lff
      feat-aug: *feat-aug
      irmcon-ipw: *irmcon
      jtt: *jtt
      logit-correction: *correction
      dfr: *dfr
      groupdro: *groupdro
      context-swap: *swap
      context-swap-constant:
        about: The same at a constant learning rate.
        base: context-swap
        optimiser: {decay_at: []}
        settings: [95]
      swap-colour:
        about: Colour alone is swapped.
        base: context-swap
        audition: false
        operators: [colour]
        settings: *ablated
      swap-grain: {about: Grain alone is swapped., base: swap-colour, operators: [grain]}
      swap-nothing: {about: Logit adjustment alone., base: swap-colour, operators: []}
      swap-everything:
        about: Colour and grain are swapped, and no image stays real.
        <<: &both {base: swap-colour, operators: [colour, grain]}
        unswapped: 0
      swap-no-greed: {<<: *both, about: "Colour and grain, from all contexts alike.", greed: 0}
    tables:
      methods: *methods
      swaps:
        title: the parts of context-swap
        experiments:
          [context-swap, swap-colour, swap-grain, swap-nothing, swap-everything, swap-no-greed]

  bar:
    kind: bias
    title: Biased Action Recognition
    about: >-
      Training photographs show six actions in their usual places, such as climbing on rock. Those
      that are scored show them elsewhere. Nobody has labelled the places.
    published: {study: Qi22, dataset: bar, citation: *qi, names: {feat-aug: DFA}}
    data: bar
    context: natural
    ratios: [99, 95]
    snapshots: 25
    oracle_holdout: 0.2
    analyses: [diagnostics, attention]
    analysed: [99]
    training:
      network: narrow-resnet18
      epochs: 250
      batch_size: 64
      optimiser: {lr: 1e-3, warm_up: 0.04, cosine: true, decay_at: []}
      <<: &bar-views {crop_area: 0.08, augment: uda-randaugment}
      flip: true
    methods:
      rebias: {bias_network: patch-net}
      lff: {lambda_w: &bar-floor {per_setting: {99: 0.02, 95: 0.08}}}
      feat-aug: {lambda_w: *bar-floor, code: 512, lambda_bias: 1}
      irmcon-ipw:
        lambda_w: *bar-floor
        weighted_from: 0.24
        embed_views: true
        head_width: 128
        head_slope: 0.2
        head_optimiser: {lr: 1e-3, warm_up: 0.04, decay_at: [0.24, 0.48]}
        score:
          <<: *bar-views
          network: narrow-resnet18
          loss: ce
          batch_size: 64
          flip: true
          optimiser: {decay_at: [0.8], decay: 0}  # in their code, learning stops at epoch 80
        context:
          <<: *bar-views
          network: narrow-resnet18
          steps: {per_setting: {99: 800, 95: 1200}}
          optimiser: {lr: 2e-3}
          dimensions: 64
          temperature: 1
          lambda_irm: 0.1
          redraw_every: 1
          candidates: 330
          top: 0.25
          top_fill: 0.5
          choice: highest
          rare: 20
          common: 5
    experiments:
      erm-noaug:
        about: Ordinary training on the photographs as they are.
        method: erm
        crop_area: 1
        flip: false
        augment: none
      erm: *erm
      rebias: *rebias
      lff: *lff
      feat-aug: *feat-aug
      irmcon-ipw: *irmcon
    tables:
      methods:
        title: methods (Tables 1 and 2 of Qi et al.)
        experiments: [erm-noaug, erm, rebias, lff, feat-aug, irmcon-ipw]

  bar-pretrained:
    kind: bias
    title: Biased Action Recognition, pretrained
    about: The same photographs, and a ResNet-18 that starts from ImageNet, as in later papers.
    data: bar
    context: natural
    ratios: [99]
    training:
      network: timm/resnet18.a1_in1k
      epochs: 20
      batch_size: 32
      optimiser: {lr: 2e-4, cosine: true}
      crop_area: 0.5
      flip: true
    experiments: *pair

  waterbirds:
    kind: bias
    title: Waterbirds
    about: &birds >-
      Photographs of birds are pasted on land or water. In training, 95% stand where their kind
      lives, and in scoring half do. The worst of the four groups is the figure to read.
    note: Every method trains one linear layer on a frozen DINOv2-base.
    data: waterbirds
    context: labelled
    ratios: [95]
    backbone: facebook/dinov2-base
    snapshots: 4
    experiments:
      erm: {about: "Ordinary training, which is free to take the shortcut."}
      lff: {about: Learning from Failure stresses the images that a shortcut-taking head gets wrong.}
      jtt: {about: Just Train Twice repeats the images that a brief first training gets wrong.}
      irmcon-ipw: {about: Stresses the images whose learned context does not give their class away.}
      figure-ground:
        about: >-
          Ours. Finds the object without labels for it, measures what the surround gives away, and
          trains past that.
      groupdro: {about: Shifts weight to the groups of images with the highest loss.}
      group-reweighting: *reweighting
      lisa: *lisa
      dfr: {about: "Fits the layer on the validation split, whose groups are balanced and labelled."}
      no-figure:
        about: The head reads the class token alone, and no patch of the object.
        <<: &part {base: figure-ground, fallback: false}
        figure: 0
      no-invariance:
        about: The logits are free to move with the surround.
        <<: *part
        invariance: 0
      no-adjustment:
        about: Without logit adjustment.
        <<: *part
        adjust: false
    tables:
      worst-group:
        title: worst group
        measure: worst_group_accuracy
        experiments:
          [erm, lff, jtt, irmcon-ipw, figure-ground, groupdro, group-reweighting, lisa, dfr,
           no-figure, no-invariance, no-adjustment]

  waterbirds-resnet50: &resnet50
    kind: bias
    title: Waterbirds, with a fine-tuned ResNet-50
    about: *birds
    note: >-
      The protocol of Sagawa et al. 2020, who crop each photograph's centre where we squeeze it,
      check every epoch, and weight the mean accuracy by the training set's groups.
    data: waterbirds
    context: labelled
    ratios: [95]
    selection: worst-group
    balanced_validation: true  # the published validation split
    snapshots: 30
    training: &sagawa
      network: timm/resnet50.tv_in1k
      epochs: 300
      batch_size: 128
      optimiser: {name: sgd, lr: 1e-3, weight_decay: 1e-4, decay_at: []}
    methods:
      group-reweighting: &regularised {optimiser: {lr: 1e-5, weight_decay: 1}}
      groupdro: {<<: *regularised, by_class: true}
      jtt: {<<: *regularised, repeats: 100, score: {<<: *regularised, epochs: 60}}
    experiments: {erm: *erm, jtt: *jtt, group-reweighting: *reweighting, groupdro: *groupdro, lisa: *lisa, dfr: *dfr}
    tables:
      worst-group:
        title: worst group
        measure: worst_group_accuracy
        experiments: [erm, jtt, group-reweighting, groupdro, lisa, dfr]

  celeba:
    <<: *resnet50
    title: CelebA, with a fine-tuned ResNet-50
    about: >-
      The class is whether the hair is blond. Few blond faces in training are labelled male, so they
      are the worst group.
    note: The protocol of Sagawa et al. 2020, who check every epoch.
    data: celeba
    ratios: [55]  # blond and not male, or male and not blond
    snapshots: 25
    training:
      <<: *sagawa
      epochs: 50
      optimiser: {name: sgd, lr: 1e-4, weight_decay: 1e-4, decay_at: []}
    methods:
      group-reweighting: &gentler {optimiser: {lr: 1e-5, weight_decay: 0.1}}
      groupdro: {<<: *gentler, by_class: true}
      jtt: {<<: *gentler, repeats: 50, score: {<<: *gentler, epochs: 1}}

  pacs: &pacs
    kind: domain
    title: PACS, pretrained
    about: &pacs-about >-
      Seven classes in four styles. The classifier is trained on three styles and scored on the
      fourth, and its checkpoint is chosen on held-out images of the three.
    published:
      study: Qi22
      dataset: pacs
      citation: *qi
      names: {art_painting: A, cartoon: C, photo: P, sketch: S}
    data: pacs
    domains: [art_painting, cartoon, photo, sketch]
    selection: validation
    snapshots: 15
    oracle_holdout: 0.2
    analyses: [diagnostics, attention]
    analysed: [photo]
    training: &pacs-training
      network: &pretrained timm/resnet18.a1_in1k
      epochs: 30
      batch_size: 128
      optimiser: {lr: 5e-5, weight_decay: 5e-5, decay_at: []}
      <<: &pacs-views {crop_area: 0.7, augment: jitter}
      flip: true
      frozen_norm: true
    methods: &pacs-settings
      groupdro: &pooled {batches: proportional}
      mixup: *pooled
      mldg: *pooled
      dann: *pooled
      coral: *pooled
      fish: *pooled
      irm: {<<: *pooled, weight_from: 0.4}  # 600 steps
      v-rex: {<<: *pooled, weight_from: 0.33}  # 500
      trm: {<<: *pooled, plain: 0.13}  # 200
      lff: {lambda_w: 0.5}
      irmcon-ipw: &pacs-irmcon
        lambda_w: 0.5
        weighted_from: 0.5
        embed_views: true
        head_width: 128
        head_slope: 0.2
        head_optimiser: {lr: 5e-3, decay_at: []}
        score: &pacs-score
          <<: *pacs-views
          network: *pretrained
          loss: ce
          epochs: 30
          batch_size: 64
          optimiser: {lr: 5e-5, weight_decay: 5e-5}
          flip: true
          frozen_norm: true
        context: &pacs-context
          <<: *pacs-views
          network: *pretrained
          frozen_norm: true
          steps: {per_setting: {art_painting: 1950, cartoon: 1800, photo: 3900, sketch: 3000}}
          optimiser: {lr: 8e-4}
          dimensions: 64
          temperature: 1
          lambda_irm: 0.1
          redraw_every: 1
          candidates: 480
          choice: highest
          rare: 10
          common: 28
    experiments:
      erm: *erm
      irm: {about: Penalises logits that some domain would rather scale up or down.}
      groupdro: *groupdro
      mixup: {about: Blends the images and labels of two domains.}
      mldg: {about: Asks that a step on one domain also helps on another.}
      dann: {about: Hides the domain from a discriminator.}
      coral: {about: Gives the domains' features the same mean and covariance.}
      v-rex: {about: Penalises the variance of the domains' losses.}
      fish: {about: Steps through the domains in turn and keeps half of the way.}
      trm: {about: Asks that each domain's best last layer suits the other domains.}
      sd: {about: Penalises large logits.}
      rsc: {about: Hides the features that count most.}
      lff: *lff
      irmcon-ipw: *irmcon
    tables:
      methods:
        title: methods (Table 3 of Qi et al.)
        experiments: &pacs-methods
          [erm, irm, groupdro, mixup, mldg, dann, coral, v-rex, fish, trm, sd, rsc, lff, irmcon-ipw]

  pacs-scratch:
    <<: *pacs
    title: PACS, from scratch
    published: null  # the supplement has no figures for it
    snapshots: 20
    training:
      <<: *pacs-training
      network: resnet18
      epochs: 100
      optimiser: {lr: 1e-3, weight_decay: 5e-5, decay_at: []}
    methods:
      <<: *pacs-settings
      irm: {<<: *pooled, weight_from: 0.12}
      v-rex: *pooled
      trm: *pooled
      irmcon-ipw:
        <<: *pacs-irmcon
        score:
          <<: *pacs-score
          network: resnet18
          epochs: 80
          optimiser: {lr: 1e-3, weight_decay: 5e-5}
        context: {<<: *pacs-context, network: resnet18}
    tables:
      methods: {title: methods, experiments: *pacs-methods}

  shortcuts:
    kind: sets
    title: Shortcuts of every kind
    about: >-
      In each set, something other than the class gives 95% of the training labels away: pen dots,
      a person's sex, a hospital, a date stamp or a watermark. The test images are balanced. The
      last three sets have no shortcut, and show what a method costs where it is not needed.
    note: >-
      Every method trains one linear layer on a frozen DINOv2-base, at 224 pixels. A group has 60
      to 80 test images, and all seeds share the images, so ten points of a worst group can be noise.
    data: shortcuts
    sets:
      [ink, faces, xray, stamp, three-classes, two-cues, watermark, isic, even-watermark, even-faces,
       wrong-labels]
    backbone: facebook/dinov2-base
    shards: 2
    snapshots: 1
    experiments:
      erm: {about: "Ordinary training, which is free to take the shortcut."}
      lff: {about: Learning from Failure stresses the images that a shortcut-taking head gets wrong.}
      jtt: {about: Just Train Twice repeats the images that a brief first training gets wrong.}
      irmcon-ipw: {about: Stresses the images whose learned context does not give their class away.}
      xrm: {about: "Cross-risk minimisation infers groups by two heads that relabel each other's images."}
      group-reweighting: {about: "Draws the true groups, of a class in a context, equally often."}
      debias:
        about: Ours, as the command delivers it. It removes the cues that it can confirm.
        method: figure-ground
        remove_cues: true
      debias-ignore:
        about: The same with `--ignore cue-1`, on the sets where the audit asks the user.
        base: debias
        ignore: [cue-1]
        settings: [xray, watermark]
    tables:
      worst-group:
        title: worst group
        measure: worst_group_accuracy
        experiments: [erm, lff, jtt, irmcon-ipw, xrm, group-reweighting, debias, debias-ignore]
