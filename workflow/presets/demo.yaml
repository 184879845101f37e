# Every method in a few minutes, on data that comes with the dependencies.
base: laptop
about: >-
  A demonstration on a small sample of real digits, with one seed. Its figures are not comparable
  with the published ones.
seeds: [0]

studies:
  digits:
    note: A smaller network than the published one, trained for 1,200 updates instead of 6,000.
    templates: font-digits
    data: mnist-5k-whole
    methods:
      context-agnostic: {updates: 1200}

  colored-mnist:
    note: >-
      4,000 training images instead of 60,000, so a fifteenth as many have an unusual colour.
    data: mnist-5k
    ratios: [99.5, 99, 98, 95]
    methods:
      erm: &schedule {epochs: 50}
      lff: *schedule
      irmcon-ipw:
        <<: *schedule
        score: {epochs: 10}
        context: {steps: 200}
