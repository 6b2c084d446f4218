channels: [conda-forge]
dependencies:
  - python=3.12
  - openai=2.29.0
  - langchain-openai=1.1.11
  - langchain-core=1.2.20
