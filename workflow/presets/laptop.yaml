# Every table on two CPU cores. Networks and schedules were chosen on development data.
base: paper
about: The full data sets, with smaller networks and shorter schedules than the published ones.

studies:
  digits:
    note: As published, the paper's five variants have a larger network and 6,000 updates.
    snapshots: 10
    methods:
      context-agnostic:
        network: small-digit-net
        updates: 2000
        optimiser: {lr: 4e-3, cosine: true}
    experiments:
      full-batch-norm: null  # this network has none
      tuned:
        about: &tuned Our recipe. Each glyph is traced into strokes and rewritten by an unsteady pen.
        method: stroke
      tuned-fonts:
        about: The same, from several fonts.
        base: tuned
        templates: handwriting-fonts
      short:
        about: A shorter training by the tuned recipe, and the control for the rows below.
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

  signs:
    note: >-
      As published, the paper's five variants have a far larger network at 64 pixels, 6,000 updates
      of 5 images a class, and stronger augmentation.
    seeds: [0]
    snapshots: 2
    methods:
      context-agnostic:
        network: small-sign-net
        drawn_at: 32
        updates: 2400
        rounds: 1
        optimiser: {lr: 2e-3, cosine: true}
        augmentation: {blur: 3, perspective: 0.25, shift: 0.08, scale: [0.75, 1.05]}
        jitter: {factor: 0.5}
      real2sim:
        network: small-sign-net
        size: 32
        augmentation: {rotation: 4, shift: 0.03, scale: [0.95, 1.08], perspective: 0}
    experiments:
      full-quarter: null
      tuned:
        about: >-
          Our recipe. Each drawing is printed, weathered, set in clutter and photographed; one
          network finds the sign and another reads it.
        method: sign
        mask: enclosed
        analyses: [theory, attack, saliency]
        seeds: [0, 1, 2]
      tuned-long:
        about: The same, with a wider network at 48 pixels and a longer training.
        base: tuned
        network: wide-sign-reader
        updates: 6000
        analyses: [theory]
        seeds: [0]
      short:
        about: A shorter training by the tuned recipe, and the control for the rows below.
        base: tuned
        updates: 480
        analyses: [theory]
      short-no-redrawing:
        about: Line weights, proportions and rims stay as drawn.
        <<: &short-once {base: short, seeds: [0]}
        conditions: {weight: 0, redraw: 0, rim: 0}
      short-no-wear:
        about: Inks do not fade, and nothing covers the sign.
        <<: *short-once
        conditions: {fade: 0, damage: 0}
      short-no-light:
        about: No shadows, glare or overexposure.
        <<: *short-once
        conditions: {light: 0, overexposed: 0}
      short-no-camera:
        about: No blur, noise or colour fringes.
        <<: *short-once
        conditions: {blur: 0, noise: 0, mosaic: 0}
      short-no-focus:
        about: Drawings that are often misread get no extra images.
        <<: *short-once
        focus: 0
      short-no-muon:
        about: AdamW trains the convolutions too.
        <<: *short-once
        muon_lr: 0
        optimiser: {lr: 3e-3}
      short-no-reuse:
        about: Without the paper's bias correction.
        <<: *short-once
        reuse: 0
      short-refined:
        about: With the paper's refinement, in one step.
        <<: *short-once
        pgd_steps: 1

  grocery:
    templates: grocery-third
    data: grocery-third

  logos:
    kind: template
    title: Brand logos from one drawing a class
    about: >-
      The method for products learns 14 logos from black icons, some of another version than the photographs
      show, and is scored on crops of them.
    templates: logo-drawings
    artwork: logo
    backbone: google/siglip2-base-patch16-224
    data: flickr-logos
    analyses: []
    snapshots: 1
    experiments:
      nearest:
        about: The nearest drawing, by the cosine of embeddings.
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
      half-known:
        about: It learns half of the classes, and is shown all.
        base: product
        known: 0.5
        calibrate: true
        reject: true
        analyses: [rejection]

  logo-scenes:
    kind: template
    title: Brand logos in whole photos, from one drawing a class
    about: >-
      A pretrained detector proposes boxes that may hold a logo, and the model of 14 drawings names
      or refuses each.
    note: Accuracy is here the mean average precision at an IoU of 0.5.
    templates: logo-drawings
    artwork: logo
    backbone: google/siglip2-base-patch16-224
    data: flickr-photos
    scenes: true
    analyses: [scenes]
    snapshots: 1
    experiments:
      product:
        about: What `learn --scenes` does.
      codes: {about: With names such as sku-2001., base: product, names: codes, seeds: [0]}

  unknown-signs:
    experiments:
      plain: {updates: 720}
      decoys: {updates: 1080}

  scenes:
    seeds: [0]
    experiments:
      detector: {updates: 2100}  # as `learn --scenes` has for 43 classes

  omniglot:
    note: >-
      As published, the paper's five variants have a far larger network, and 3,000 updates of 5
      images a class.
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
    note: The published training has 50 epochs.
    oracle_holdout: 0
    # The same schedule for all, so that the last checkpoint is a settled one.
    training: &mnist-training
      epochs: 25
      optimiser: {decay_at: [0.6], decay: 0.2}
    methods:
      irmcon-ipw: &quick-scores
        score: {epochs: 2, batch_size: 256}
    experiments:
      rebias: &once {seeds: [0]}
      end: *once
      feat-aug: *once
      jtt: *once
      logit-correction: *once
      dfr: *once
      groupdro: *once
      group-reweighting: *once
      lisa: *once
      lff-memory: {settings: [99.9, 99.8, 99.5]}
      lambda-0: *once
      lambda-2: *once
      lambda-5: *once
      scalar-penalty: *once
      irmcon-ipw-no-floor: *once
      irmcon-ipw-low-floor: *once
      irmcon-ipw-mid-floor: *once
      irmcon-ipw-high-floor: *once
      lff-no-floor: *once
      lff-low-floor: *once
      lff-mid-floor: *once
      lff-high-floor: *once
      lff-long:
        <<: *once
        about: With the longer schedule of its own paper.
        base: lff
        epochs: 100
        optimiser: {decay_at: []}
        settings: [99.9, 99.8]
      feat-aug-long:
        <<: *once
        about: With the schedule of lff-long.
        base: feat-aug
        epochs: 100
        optimiser: {decay_at: []}
        settings: [99.9]

  balanced-mnist:
    training: *mnist-training
    methods: {irmcon-ipw: *quick-scores}
    experiments: {lff: *once, irmcon-ipw: *once}

  mnist-checkpoints:
    note: Without a decay of the learning rate, the last checkpoint is not a settled one.
    seeds: [0]
    ratios: [99.5]
    training: {epochs: 25, optimiser: {decay_at: []}}
    methods: {irmcon-ipw: *quick-scores}
    experiments: {erm: null, lff: null}

  mnist-search:
    seeds: [0]
    ratios: [99.9, 95]
    search: {trials: 2, space: {lambda_w: [1e-3]}}  # the two ends of the published range
    training: *mnist-training
    methods: {irmcon-ipw: *quick-scores}

  colour-classes:
    training: {epochs: 2}

  cloudy-mnist:
    seeds: [0]
    training: *mnist-training

  stamped-cifar:
    data: cifar10-png
    seeds: [0]
    snapshots: 4
    training: &cifar-training
      <<: &tiny {network: tiny-cnn, optimiser: {lr: 3e-3, cosine: true, decay_at: []}}
      epochs: 8

  corrupted-cifar:
    note: >-
      Frost is drawn, where the original blends in photographs. The published training has a
      ResNet-18 for 50 epochs, and a context stage of 6,400 steps on cropped views.
    data: cifar10-png
    seeds: [0]
    snapshots: 4
    oracle_holdout: 0
    training: *cifar-training
    experiments:
      context-swap: {seeds: [0, 1, 2]}
      context-swap-constant: null
      swap-colour: *once
    methods:
      feat-aug: {code: 32, optimiser: {decay: 0.5}}  # its own factor, which the cosine leaves unused
      irmcon-ipw:
        embed_views: false
        head_width: 128
        score: {<<: *tiny, epochs: 3}
        context:
          network: tiny-cnn
          steps: 500
          optimiser: {lr: 4e-3, cosine: true, decay_at: []}
          crop_area: 1
          rare: 10
          mixed: 10
          class_images: 192

  bar:
    note: >-
      The published training has a ResNet-18 at 224 pixels for 250 epochs, on crops down to 8% of
      an image.
    seeds: [0]
    size: 48
    snapshots: 5
    oracle_holdout: 0
    training: {network: tiny-cnn, epochs: 60, crop_area: 0.3, optimiser: {lr: 3e-3}}
    methods:
      feat-aug: {code: 32}
      irmcon-ipw:
        score: {network: tiny-cnn, epochs: 15, crop_area: 0.3}
        context: {network: tiny-cnn, crop_area: 0.3}
    experiments:
      erm-dinov2:
        about: &erm Ordinary training of a linear layer on a frozen DINOv2-small.
        method: erm
        <<: &dinov2 {backbone: facebook/dinov2-small, seeds: [0, 1, 2]}
        ratios: [100, 99, 95]
      lff-dinov2: &lff {about: The same with lff., base: erm-dinov2, method: lff}
      jtt-dinov2: &jtt {about: The same with jtt., base: erm-dinov2, method: jtt}
      irmcon-ipw-dinov2: &irmcon {about: The same with irmcon-ipw., base: erm-dinov2, method: irmcon-ipw}
      figure-ground: &figure-ground
        about: >-
          Ours, on the same features. Finds the object without labels for it, measures what the
          surround gives away, and trains past that.
        base: erm-dinov2
        method: figure-ground
      no-figure:
        about: Its head reads the class token alone, and no patch of the object.
        <<: &part {base: figure-ground, fallback: false, settings: [100]}
        figure: 0
      no-invariance: {about: Its logits are free to move with the surround., <<: *part, invariance: 0}
      no-adjustment: {about: Without logit adjustment., <<: *part, adjust: false}
    tables:
      dinov2:
        title: on a frozen DINOv2-small
        note: One linear layer, at 224 pixels. A bias of 100% is the original split.
        experiments:
          - erm-dinov2
          - lff-dinov2
          - jtt-dinov2
          - irmcon-ipw-dinov2
          - figure-ground
          - no-figure
          - no-invariance
          - no-adjustment

  bar-pretrained:
    note: Later papers fine-tune the whole network, at 224 pixels.
    size: 128
    snapshots: 1
    training: {network: frozen/timm/resnet18.a1_in1k, epochs: 2, optimiser: {lr: 1e-2}}

  waterbirds:
    note: Every method trains one linear layer on a frozen DINOv2-small.
    backbone: facebook/dinov2-small

  waterbirds-resnet50: null
  celeba: null

  pacs:
    note: >-
      The paper fine-tunes the ResNet-18. Here it is frozen, and each method trains one hidden layer
      on its cached features, of the image and of a small grey copy.
    seeds: [0]
    cached: timm/resnet18.a1_in1k
    snapshots: 3
    oracle_holdout: 0
    analyses: [diagnostics]
    training:
      <<: &head {network: feature-head, crop_area: 1, augment: none}
      flip: false
      epochs: 6
      batch_size: 96
      optimiser: {lr: 1e-3, cosine: true}
    methods:
      irmcon-ipw:
        embed_views: false
        score: {<<: *head, flip: false, epochs: 2, optimiser: {lr: 1e-3}}
        context: {<<: *head, steps: 60}
    experiments:
      erm-dinov2: {about: *erm, method: erm, <<: *dinov2}
      lff-dinov2: *lff
      jtt-dinov2: *jtt
      irmcon-ipw-dinov2: *irmcon
      figure-ground: *figure-ground
      groupdro-dinov2: {about: The same with groupdro., base: erm-dinov2, method: groupdro}
      dfr-dinov2: {about: The same with dfr., base: erm-dinov2, method: dfr}
      no-fallback:
        about: The whole of figure-ground, whatever its own checks say.
        base: figure-ground
        fallback: false
    tables:
      dinov2:
        title: on a frozen DINOv2-small
        note: One linear layer, at 224 pixels.
        experiments:
          - erm-dinov2
          - lff-dinov2
          - jtt-dinov2
          - irmcon-ipw-dinov2
          - figure-ground
          - groupdro-dinov2
          - dfr-dinov2
          - no-fallback

  pacs-scratch:
    note: >-
      The published training has a ResNet-18 at 224 pixels for 100 epochs. A far shorter one
      collapses under the published irm, rsc and trm, so here the penalty of irm rises later, rsc
      hides fewer features, and the heads of trm learn more slowly.
    seeds: [0]
    size: 32
    snapshots: 3
    oracle_holdout: 0
    training:
      network: tiny-cnn
      epochs: 8
      batch_size: 96
      optimiser: {lr: 3e-3, cosine: true}
      frozen_norm: false
    methods:
      irm: {weight_from: 0.7}
      rsc: {features: 0.05}
      trm: {head_lr: 0.01}
      irmcon-ipw:
        embed_views: false
        score: {network: tiny-cnn, epochs: 4, frozen_norm: false}
        context: {network: tiny-cnn, steps: 60, frozen_norm: false}

  shortcuts:
    note: >-
      Every method trains one linear layer on a frozen DINOv2-small, at 224 pixels. A group has 60
      to 80 test images, and all seeds share the images, so ten points of a worst group can be noise.
    backbone: facebook/dinov2-small
    shards: 1
