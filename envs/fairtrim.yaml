# All that a study needs. Create it, activate it, then add fairtrim itself with pip.
name: fairtrim
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - make
  - pip:
      - --requirement requirements.txt
