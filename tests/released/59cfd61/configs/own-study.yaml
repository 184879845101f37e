own:
  pets:
    images: inputs/icons
    methods: [erm, jtt, lff]
    seeds: [0, 1, 2]
overrides:
  pets:
    experiments:
      slow-jtt: {base: jtt, optimiser: {lr: 1e-4}}
