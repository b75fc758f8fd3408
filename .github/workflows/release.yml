# A tag such as v0.1.0 builds the archives, tries each one, and drafts a release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu at hand, as a binary needs a glibc no older than its builder's.
        system: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 180
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - name: Build
        env:
          CARGO_TARGET_DIR: ${{ runner.temp }}/target
        run: |
          rustup toolchain install 1.100 --profile minimal --target wasm32-unknown-unknown
          rustup default 1.100
          mkdir archives
          cp "$(./dev package | tail -n 1)" archives
      - name: Try it
        run: |
          mkdir unpacked
          if [[ $RUNNER_OS == Windows ]]; then 7z x archives/* -ounpacked; else tar -xzf archives/* -C unpacked; fi
          scripts/try-install.sh unpacked/*/temario*
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: archives

  draft:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum temario-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --notes "CHANGELOG.md in each archive says what is new." temario-* SHA256SUMS
