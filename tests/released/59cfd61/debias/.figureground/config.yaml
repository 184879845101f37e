# Written by `figureground debias`, and written again by every run. Edit a copy.
own:
  debias:
    command: debias
    output: model
    effort: quick
    reject: true
    settings:
      network: mlp
      epochs: 20
      trial_length: 0.3
    images: inputs/icons
device: cpu
threads: 1
