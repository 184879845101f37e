# Written by `figureground learn`, and written again by every run. Edit a copy.
own:
  learn:
    command: learn
    output: sign
    reject: true
    settings:
      updates: 12
      batch_size: 8
      decoys: 4
      decoy_drawings: 8
    templates: inputs/signs
    kind: sign
    backgrounds: inputs/walls
    photos: inputs/sign-photos
device: cpu
threads: 1
