name: Wheels

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tool:
    runs-on: ubuntu-latest
    outputs:
      releases: ${{ steps.list.outputs.releases }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: ./dev tox -e lint,tool
      - id: list
        shell: bash
        run: ./dev fxpatch list --json | jq -r '"releases=\(.releases | keys | tojson)"' >> "$GITHUB_OUTPUT"

  release:
    needs: tool
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        release: ${{ fromJSON(needs.tool.outputs.releases) }}
    env:
      RELEASE: ${{ matrix.release }}
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Build, install and test
        run: ./dev tox -e "test-torch$RELEASE"
      - name: Prove
        run: ./dev tox -e "prove-torch$RELEASE"
      - name: Report
        if: ${{ !cancelled() }}
        run: |
          ./dev tox -e report -- --base="$BASE"
          cat build/report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.release }}
          path: wheels/${{ matrix.release }}
          compression-level: 0
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.release }}
          path: build/report
