# conda env create -f envs/environment.yaml
# Libraries come from the same pins as `make run`, so both routes give the same numbers.
name: figureground
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.txt
