name: GPU

# Not on pull requests: that would run a stranger's code on a self-hosted machine.
on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  engines:
    # Without a runner the job would wait a day and then fail.
    if: ${{ vars.GPU_RUNNER != '' }}
    runs-on: ${{ vars.GPU_RUNNER }}
    strategy:
      fail-fast: false
      matrix:
        release: ["2.13", "2.14", "2.15"]
    env:
      RELEASE: ${{ matrix.release }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: ./dev tox -e "gpu-torch$RELEASE"
