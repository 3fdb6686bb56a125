name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # As root on Debian, .ci/run installs Chromium and LaTeX by itself. --init reaps the workers that tests kill.
    container:
      image: python:3.11-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      # The pinned torch alone, without several GB of CUDA libraries. `make` installs the rest.
      - name: Install torch for processors
        run: |
          python -m venv .venv
          .venv/bin/pip install --no-deps --constraint constraints.txt --index-url https://download.pytorch.org/whl/cpu torch

      - name: Lint, test and check for regressions
        run: bash .ci/run
