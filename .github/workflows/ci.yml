name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last one is the default. scripts/test-versions finds the other.
          python-version: |
            3.15
            3.11
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: brew install jq tmux
      - run: scripts/test

  wheels:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: scripts/build-wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl

  installed-wheel:
    needs: wheels
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, macos-15-intel, ubuntu-latest, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v4
        with:
          name: wheels
          path: dist
      - name: Install the wheel, and send a test event through its shim
        run: |
          pip install --no-index --no-deps --find-links dist hookwatch
          pip install --find-links dist hookwatch
          hookwatch install --client-version 2.1.358
          hookwatch doctor --json | tee findings.json
          grep -q probe-passed findings.json
          if grep -q shim-fallback findings.json; then exit 1; fi
          hookwatch uninstall --purge
