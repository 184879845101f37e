# What README.md and the user docs of 0.1.0 (commit 59cfd61) show, and the names that users' stored
# configs and models hold. It changes only at a release, or with a step in CHANGELOG.md.

# Arguments in their order, and after a * those that are given by name.
functions:
  audit: images output * model predictions effort metadata size crop zoom backbone reuse label
    context seed cores device
  debias: images output * method effort metadata preview reject size crop zoom flip backbone reuse
    label context repeats skip_broken settings seed cores device
  learn: templates output * kind effort scenes fresh characters backgrounds photos train_on_photos
    backbone preview reject unknown size rotation blur colour skip_broken settings seed cores device
  detect: model images threshold=None coco=None draw=None
  evaluate: model images threshold=None metadata=None unknown=None skip_broken=False
  explain: model image output
  export: model output threshold=None
  predict: model images threshold=None
  Classifier.load: folder device='cpu'
  Classifier.prepare: self photo
  Classifier.predict: self images
  methods.MinibatchMethod.batch: self step
  methods.MinibatchMethod.new_classifier: self
  methods.MinibatchMethod.add_optimiser: self module adam
  methods.MinibatchMethod.step: self step
  methods.MinibatchMethod.descend: self progress
  methods.DomainMethod.domain_batches: self step
  methods.DomainMethod.risks: self logits labels
commands:
  run: ''
  learn: --output -o --kind --effort --scenes --fresh --characters --backgrounds --photos
    --train-on-photos --backbone --preview --reject --unknown --size --rotation --blur --colour
    --skip-broken --set --seed --cores --device
  detect: --threshold --coco --draw
  audit: --output -o --model --predictions --effort --metadata --size --crop --zoom --backbone
    --reuse --label --context --seed --cores --device
  debias: --output -o --method --effort --metadata --preview --reject --size --crop --zoom --flip
    --backbone --reuse --label --context --repeats --skip-broken --set --seed --cores --device
  predict: --threshold
  evaluate: --json --threshold --metadata --unknown --skip-broken
  explain: --output -o
  export: --output -o --threshold
keys:
  config: preset studies settings experiments seeds overrides own selection sources results mirror
    device precision threads jobs_per_gpu checkpoint_seconds tensorboard
  experiment: about seeds templates mask analyses episodes known backbone ratios settings search
  template study: kind title about note published data scored_on seeds snapshots oracle_holdout
    methods experiments only templates artwork backbone shards mask analyses known stroke_width ways
    episodes development
  bias study: kind title about note published data scored_on seeds snapshots oracle_holdout methods
    experiments only training size backbone shards selection search tables analyses analysed context
    reverse validation balanced_validation copies severity ratios
  domain study: kind title about note published data scored_on seeds snapshots oracle_holdout
    methods experiments only training size backbone shards selection search tables analyses analysed
    domains cached
  own study: effort size images metadata crop zoom backbone reuse shards label context methods seeds
    flip skip_broken title about credit
  learn: command output effort seed size preview reject skip_broken settings templates kind backbone
    train_on_photos scenes fresh characters backgrounds photos unknown rotation blur colour
  audit: command output effort seed size images metadata crop zoom backbone reuse shards label
    context model predictions
  debias: command output effort seed size preview reject skip_broken settings images metadata crop
    zoom backbone reuse shards label context method repeats flip
# A method that names `erm` also has all of its settings.
methods:
  context-agnostic: network frozen_norm drawn_at size updates rounds optimiser.lr
    optimiser.weight_decay optimiser.decay_at optimiser.decay optimiser.cosine optimiser.warm_up
    optimiser.momentum augmentation.rotation augmentation.shift augmentation.scale
    augmentation.shear augmentation.perspective augmentation.blur augmentation.widest_odds
    augmentation.threshold ramp contexts refresh noise pgd_steps pgd_step_size jitter.factor
    jitter.hue jitter.exposure foreground_bound
  context-encoder: network steps optimiser.lr optimiser.weight_decay optimiser.decay_at
    optimiser.decay optimiser.cosine optimiser.warm_up optimiser.momentum dimensions temperature
    lambda_irm penalty candidates top top_fill rare common choice strictness fewest mixed
    redraw_every crop_area augment frozen_norm class_loss class_images class_boost_at
  context-swap: erm audition trial_length operators unswapped adjust boost floor greed
  dann: erm batches weight width
  dfr: erm fits choices
  end: erm alpha beta
  erm: network epochs fewest_steps batch_size optimiser.lr optimiser.weight_decay optimiser.decay_at
    optimiser.decay optimiser.cosine optimiser.warm_up optimiser.momentum crop_area flip augment
    frozen_norm
  feat-aug: erm code q memory lambda_bias lambda_swap swap_from lambda_w
  figure-ground: erm fallback figure invariance components adjust floor shrinkage
  first-training: erm
  fish: erm batches epsilon
  groupdro: erm eta by_class batches
  irm: erm batches weight weight_from
  irmcon-ipw: erm head_optimiser.lr head_optimiser.weight_decay head_optimiser.decay_at
    head_optimiser.decay head_optimiser.cosine head_optimiser.warm_up head_optimiser.momentum
    head_width head_slope q lambda_w weighted_from embed_views
  jtt: erm repeats
  lff: erm q memory lambda_w
  logit-adjustment: erm floor
  logit-correction: erm q bias_rate guess_memory table_memory mixup ramp
  mixup: erm batches alpha
  mldg: erm batches beta
  product: network size pictures composites rotation photos real_weight patch_weight colour_weight
    whiten shrinkage scale
  real2sim: erm size augmentation.rotation augmentation.shift augmentation.scale augmentation.shear
    augmentation.perspective augmentation.blur augmentation.widest_odds augmentation.threshold
  rebias: erm bias_network weight sigma
  rsc: erm features samples
  sampling-scores: erm loss q
  sd: erm weight
  sign: network size updates batch_size optimiser.lr optimiser.weight_decay optimiser.decay_at
    optimiser.decay optimiser.cosine optimiser.warm_up optimiser.momentum muon_lr label_smoothing
    conditions.rotation conditions.perspective conditions.weight conditions.redraw conditions.rim
    conditions.fade conditions.inks conditions.damage conditions.light conditions.overexposed
    conditions.dusk conditions.blur conditions.noise conditions.mosaic reuse focus decoys
    decoy_drawings reconstruction finding pgd_steps pgd_step_size
  sign-detector: network size updates batch_size optimiser.lr optimiser.weight_decay
    optimiser.decay_at optimiser.decay optimiser.cosine optimiser.warm_up optimiser.momentum muon_lr
    label_smoothing conditions.rotation conditions.perspective conditions.weight conditions.redraw
    conditions.rim conditions.fade conditions.inks conditions.damage conditions.light
    conditions.overexposed conditions.dusk conditions.blur conditions.noise conditions.mosaic reuse
    focus decoys decoy_drawings reconstruction finding pgd_steps pgd_step_size mosaics mined found
    scenery
  stroke: network size framing updates batch_size optimiser.lr optimiser.weight_decay
    optimiser.decay_at optimiser.decay optimiser.cosine optimiser.warm_up optimiser.momentum
    label_smoothing hand.rotation hand.slant hand.stretch hand.perspective hand.proportions
    hand.elastic hand.tremor hand.miss hand.bow hand.wildness hand.cut hand.tails hand.loops
    hand.width hand.misfit hand.plain_length ghost pgd_steps pgd_step_size
  trm: erm batches plain weight eta head_steps head_lr
  v-rex: erm batches weight weight_from
networks: context-cnn cosine-head digit-net feature-head mlp narrow-resnet18 patch-net pixel-net
  preact-resnet18 quarter-sign-net resnet18 sign-detector sign-net sign-reader sign-spotter
  small-cnn small-digit-net small-sign-net stroke-net tiny-cnn token-head wide-sign-reader
  wide-sign-spotter
sources: mnist digit-glyphs mnist-5k mnist-5k-whole font-digits handwriting-fonts gtsrb
  gtsrb-repacked pictograms omniglot omniglot-repacked omnifont cifar10 cifar10-png cifar10-subset
  bar bar-small pacs pacs-small waterbirds waterbirds-small gtsdb gtsdb-small grocery
experiments:
  demo:
    digits: baseline random-context refinement-only bias-correction full
    colored-mnist: erm lff irmcon-ipw context-swap
  laptop:
    digits: baseline random-context refinement-only bias-correction full tuned tuned-fonts short
      short-no-strays short-no-tails short-no-loops short-no-elastic short-no-centring
      short-no-ghost short-refined
    signs: baseline random-context refinement-only bias-correction full real2sim tuned short
      short-no-redrawing short-no-wear short-no-light short-no-camera short-no-focus short-no-muon
      short-no-reuse short-refined
    grocery: nearest product no-composites no-colour no-patches no-whitening 1-photo 1-photo-alone
      5-photos 5-photos-alone half-known
    omniglot: baseline random-context refinement-only bias-correction full tuned
    colored-mnist: erm rebias end lff feat-aug irmcon-ipw context-swap jtt logit-correction dfr
      groupdro lambda-0 lambda-2 lambda-5 scalar-penalty lff-no-memory irmcon-ipw-cosine
      irmcon-ipw-no-floor irmcon-ipw-high-floor lff-no-floor lff-high-floor
    balanced-mnist: erm lff irmcon-ipw context-swap
    mnist-search: irmcon-ipw
    colour-classes: erm context-swap
    cloudy-mnist: erm context-swap
    stamped-cifar: erm context-swap
    corrupted-cifar: erm rebias end lff feat-aug irmcon-ipw jtt logit-correction dfr groupdro
      context-swap swap-colour swap-grain swap-nothing swap-everything swap-no-greed
    bar: erm-noaug erm rebias lff feat-aug irmcon-ipw erm-dinov2 lff-dinov2 jtt-dinov2
      irmcon-ipw-dinov2 figure-ground no-figure no-invariance no-adjustment
    bar-pretrained: erm context-swap
    pacs: erm irm groupdro mixup mldg dann v-rex fish trm sd rsc lff irmcon-ipw erm-dinov2
      lff-dinov2 jtt-dinov2 irmcon-ipw-dinov2 figure-ground groupdro-dinov2 dfr-dinov2 no-fallback
    pacs-scratch: erm irm groupdro mixup mldg dann v-rex fish trm sd rsc lff irmcon-ipw
    unknown-signs: plain decoys
    scenes: detector
    waterbirds: erm lff jtt irmcon-ipw figure-ground groupdro dfr no-figure no-invariance
      no-adjustment
  paper:
    digits: baseline random-context refinement-only bias-correction full full-batch-norm
    signs: baseline random-context refinement-only bias-correction full full-quarter
      full-quarter-cosine real2sim
    grocery: nearest product no-composites no-colour no-patches no-whitening 1-photo 1-photo-alone
      5-photos 5-photos-alone half-known
    omniglot: baseline random-context refinement-only bias-correction full
    colored-mnist: erm rebias end lff feat-aug irmcon-ipw context-swap jtt logit-correction dfr
      groupdro lambda-0 lambda-2 lambda-5 scalar-penalty lff-no-memory irmcon-ipw-cosine
      irmcon-ipw-no-floor irmcon-ipw-high-floor lff-no-floor lff-high-floor
    balanced-mnist: erm lff irmcon-ipw context-swap
    mnist-search: irmcon-ipw
    colour-classes: erm context-swap
    cloudy-mnist: erm context-swap
    stamped-cifar: erm context-swap
    corrupted-cifar: erm rebias end lff feat-aug irmcon-ipw jtt logit-correction dfr groupdro
      context-swap swap-colour swap-grain swap-nothing swap-everything swap-no-greed
    bar: erm-noaug erm rebias lff feat-aug irmcon-ipw
    bar-pretrained: erm context-swap
    pacs: erm irm groupdro mixup mldg dann v-rex fish trm sd rsc lff irmcon-ipw
    pacs-scratch: erm irm groupdro mixup mldg dann v-rex fish trm sd rsc lff irmcon-ipw
rules: fetch
columns:
  runs.csv: study,setting,experiment,seed,selection,accuracy,oracle_accuracy,aligned_accuracy,conflicting_accuracy,worst_group_accuracy,validation_accuracy,last_accuracy,diverged,published,published_spread,step,oracle_step,method,backbone,given,data,scored_on,episodes,test_images,device,seconds,cpu_seconds,peak_memory_mb,commit,folder,control
  predictions.csv: image,label,prediction,confidence,context,aligned
  splits.csv: path,label,split
  to-label.csv: path,label,context
  images.csv: path,label,rarity
