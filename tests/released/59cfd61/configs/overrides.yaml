preset: laptop
overrides:
  colored-mnist:
    ratios: [99.5, 95]
    scored_on: development                  # tune without touching the test set
    training: {batch_size: 128}             # every method
    methods:
      irmcon-ipw: {epochs: 50}              # every experiment of this method
    experiments:
      erm: {optimiser: {lr: 1e-2}}          # this experiment alone
      no-penalty: {base: irmcon-ipw, context: {lambda_irm: 0}}
      high-floor:                           # shares irmcon-ipw's context encoder
        base: irmcon-ipw
        lambda_w: {per_setting: {99.5: 1e-3, 95: 1e-2}}
studies: colored-mnist
