# What tools/same_results.py runs. A case has the `studies` of a preset, more `config`, or `commands`
# of the command line; perhaps `weights` for timm; and images that its models `predict` or `detect` in.
# Use only what the user docs show: two commits must both understand it.

sources:
  digits:
    reader: idx
    parts:
      train: {files: [{path: inputs/idx/train-images.gz}, {path: inputs/idx/train-labels.gz}]}
      test: {files: [{path: inputs/idx/test-images.gz}, {path: inputs/idx/test-labels.gz}]}
  photos:
    reader: photo-zip
    options: {pattern: '/(?P<domain>train|test)/(?P<label>\w+)/\d+$', size: 32}
    domains: [train, test]
    parts: {all: {files: [{path: inputs/photos.zip}]}}
  styles:
    reader: photo-zip
    options: {pattern: '/(?P<domain>\w+)/(?P<label>\w+)/\d+$', size: 32}
    domains: [red, green, blue]
    parts: {all: {files: [{path: inputs/styles.zip}]}}
  thumbnails:
    reader: photo-zip
    options: {size: 32}
    parts:
      train: {files: &photos [{path: inputs/photos.zip}], options: {pattern: '/train/(?P<label>\w+)/\d+$'}}
      test: {files: *photos, options: {pattern: '/test/(?P<label>\w+)/\d+$'}}
  shop:
    reader: grocery
    options: {size: 64}
    parts:
      templates: {files: &shop [{path: inputs/shop.zip}], options: {listing: classes.csv}}
      train: {files: *shop, options: {listing: train.txt}}
      test: {files: *shop, options: {listing: test.txt}}

cases:
  drawings:
    predict: inputs/unknown
    studies:
      glyphs: &glyphs
        kind: template
        templates: font-digits
        data: digits
        snapshots: 2
        analyses: []
        experiments:
          context-agnostic: {network: small-digit-net, updates: 3, rounds: 1, pgd_steps: 2}
          stroke: &stroke {updates: 3, batch_size: 16}
      episodes:
        <<: *glyphs
        ways: [3]
        episodes: 2
        stroke_width: 2
        experiments: {stroke: *stroke}
      signs: &signs
        kind: template
        artwork: sign
        templates: shop
        data: shop
        snapshots: 1
        analyses: []
        experiments:
          context-agnostic:
            {network: small-sign-net, drawn_at: 32, updates: 3, rounds: 1, pgd_steps: 2, analyses: [theory, attack]}
          real2sim: {network: small-sign-net, size: 32, epochs: 2}
          sign: &sign {updates: 3, batch_size: 8}
          sign-detector: {<<: *sign, decoys: 4, decoy_drawings: 4, scenery: 2, mosaics: 1, mined: 2, found: 2}

  biased:
    predict: inputs/unknown
    studies:
      colours: &colours
        kind: bias
        data: digits
        context: colour
        ratios: [90]
        validation: 0.34
        snapshots: 2
        training: {epochs: 2, batch_size: 64}
        experiments:
          erm: {}
          context-swap: {audition: false}
          dfr: {fits: 2, choices: [1]}
          end: {}
          feat-aug: {swap_from: 0.5}
          irmcon-ipw: &irmcon {score: {epochs: 1}, context: {steps: 2}}
          jtt: {score: {epochs: 1}}
          lff: {}
          logit-adjustment: {}
          logit-correction: {}
          rebias: {}
          xrm: {score: {epochs: 1}}

  selection:
    studies:
      rare-contexts:
        <<: *colours
        selection: rare-contexts
        search: {trials: 2, space: {optimiser.lr: {log: [1.0e-3, 1.0e-2]}}}
        experiments: {erm: {}}
      train-accuracy:
        <<: *colours
        context: clouds
        selection: train-accuracy
        oracle_holdout: 0.2
        experiments: {context-swap: {trial_length: 0.3}}
      corruptions:
        <<: *colours
        data: thumbnails
        context: corruption
        selection: validation
        training: {epochs: 1, batch_size: 64, network: tiny-cnn, crop_area: 0.5, flip: true, augment: uda-randaugment}
        experiments: {erm: {}}

  domains:
    predict: inputs/unknown
    weights: inputs/weights
    studies:
      styles: &styles
        kind: domain
        data: styles
        domains: [red]
        size: 16
        snapshots: 1
        training: {network: tiny-cnn, epochs: 1, batch_size: 24, augment: jitter}
        experiments:
          {coral: {}, dann: {}, fish: {}, group-reweighting: {}, groupdro: {}, irm: {}, lisa: {}, mixup: {}, mldg: {},
           rsc: {}, sd: {}, trm: {}, v-rex: {}}
      cached:
        <<: *styles
        size: 64
        cached: timm/test_resnet.r160_in1k
        selection: validation
        snapshots: 2
        training: {network: feature-head, epochs: 2, batch_size: 24}
        experiments: {erm: {}}

  frozen:
    predict: inputs/unknown
    studies:
      places: &places
        kind: bias
        data: photos
        context: natural
        ratios: [100]
        backbone: inputs/dinov2
        size: 84
        shards: 2
        snapshots: 1
        training: {epochs: 5, fewest_steps: 0}
        experiments:
          erm: {}
          figure-ground: {}
          no-fallback: {method: figure-ground, fallback: false}
          irmcon-ipw: *irmcon
      shop:
        <<: *signs
        artwork: product
        backbone: inputs/dinov2
        shards: 1
        methods: {product: {size: 56, composites: 3}}
        experiments:
          product: {}
          with-photos: {method: product, photos: 1}
          half-known: {method: product, known: 0.5, analyses: [rejection]}

  own-study:
    predict: inputs/unknown
    config:
      own:
        icons: {images: inputs/icons, methods: [erm], seeds: [1], effort: quick}
        photos: {images: inputs/photos/listed.csv, methods: [figure-ground, groupdro], seeds: [0], backbone: inputs/dinov2, size: 84, flip: true}
      overrides:
        icons: {training: {epochs: 2}}
        photos: {training: {epochs: 5, fewest_steps: 0}}

  learn-sign:
    predict: inputs/unknown
    commands:
      - learn inputs/signs -o sign --kind sign --photos inputs/sign-photos --reject --backgrounds inputs/walls
        --set updates=12 --set batch_size=8 --set decoys=4 --set decoy_drawings=8

  learn-added-class:
    predict: inputs/unknown
    commands:
      - learn inputs/fewer-signs -o sign --kind sign --set updates=12 --set batch_size=8
      - learn inputs/signs -o sign --kind sign --set updates=12 --set batch_size=8

  learn-stroke:
    predict: inputs/handwriting/7
    commands:
      - learn inputs/glyphs -o stroke --photos inputs/handwriting --unknown inputs/unknown
        --set updates=12 --set batch_size=16

  learn-product:
    predict: inputs/unknown
    commands:
      - learn inputs/signs -o product --kind product --backbone inputs/dinov2 --size 56 --effort quick
        --photos inputs/sign-photos --train-on-photos --reject

  learn-scenes:
    predict: inputs/unknown
    detect: inputs/unknown
    commands:
      - learn inputs/pictograms -o finder --scenes --set updates=4 --set batch_size=8 --set decoys=4
        --set decoy_drawings=4 --set scenery=2 --set mosaics=1

  audit:
    commands:
      - audit inputs/photos/listed.csv -o photos --backbone inputs/dinov2 --size 84 --predictions inputs/photos/said.csv
      - audit inputs/icons -o icons --effort quick

  debias-frozen:
    predict: inputs/unknown
    commands:
      - debias inputs/photos/train -o model --backbone inputs/dinov2 --size 84 --flip --reject --set epochs=10

  # Without the fallback, which on so few images chooses ordinary training.
  debias-corrected:
    predict: inputs/unknown
    commands:
      - debias inputs/photos/train -o model --backbone inputs/dinov2 --size 56 --flip --set epochs=10 --set fallback=false

  debias-given-split:
    predict: inputs/unknown
    commands:
      - debias inputs/photos/listed.csv -o model --backbone inputs/dinov2 --size 84 --set epochs=10 --set fallback=false

  debias-pixels:
    predict: inputs/icons/0
    commands:
      - debias inputs/icons -o model --effort quick --reject --set network=mlp --set epochs=20 --set trial_length=0.3

  # The quick form: one workflow, through each kind of stage.
  quick:
    studies:
      glyphs:
        <<: *glyphs
        experiments:
          stroke: *stroke
          context-agnostic: {network: small-digit-net, updates: 3, rounds: 1, pgd_steps: 2}
      signs: {<<: *signs, experiments: {sign: *sign}}
      colours:
        <<: *colours
        selection: validation
        experiments: {erm: {}, irmcon-ipw: *irmcon, context-swap: {audition: false}}
      places: {<<: *places, shards: 1, experiments: {figure-ground: {fallback: false}}}
