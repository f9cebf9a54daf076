name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4

      # Other releases of these two format differently and have other checks.
      - name: Install clang-format and clang-tidy 14
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends clang-format-14 clang-tidy-14
          sudo ln -sf /usr/lib/llvm-14/bin/clang-{format,tidy} /usr/local/bin

      # .ci/run installs the rest with apt, and gets nvcc from conda-forge with the runner's conda.
      - name: Run every check that needs no GPU
        run: PATH=$PATH:$CONDA/condabin bash .ci/run
