name: Newest upstream

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  rebase:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        project: [pytorch, torch-tensorrt, executorch]
    env:
      PROJECT: ${{ matrix.project }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Report each patch as kept, absorbed or conflicting
        shell: bash
        run: ./dev fxpatch rebase "$PROJECT" --dry-run | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
