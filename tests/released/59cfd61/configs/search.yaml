overrides:
  pacs:
    search:
      trials: 8
      space: {optimiser.lr: {log: [1e-4, 1e-2]}}     # for every experiment
    experiments:
      irm: {search: {weight: [1, 10, 100, 1000]}}    # and for this one
preset: laptop
studies: pacs
settings: photo
experiments: irm
