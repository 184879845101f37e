# Written by `figureground audit`, and written again by every run. Edit a copy.
own:
  audit:
    command: audit
    output: icons
    effort: quick
    images: inputs/icons
device: cpu
threads: 1
