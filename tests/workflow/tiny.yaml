# The demo's data and every stage, a few steps each.
base: demo
studies:
  digits:
    snapshots: 2
    methods:
      context-agnostic: {updates: 4}
  colored-mnist:
    copies: 1
    ratios: [95]
    analysed: [95]
    snapshots: 2
    training: {epochs: 1}
    methods:
      irmcon-ipw: {score: {epochs: 1}, context: {steps: 3}}
