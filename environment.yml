name: auditkit
channels:
  - conda-forge
dependencies:
  - python=3.12
  - nodejs>=20 # for servers that start with npx
  - uv # and with uvx
  - git
  - pip
  - pip:
      - -r requirements/run.txt
      - -e .
