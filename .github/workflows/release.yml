# Pushing a tag such as v0.7.0 builds an archive, a wheel and an npm package for each platform, and drafts a
# release with them. It publishes nothing to a registry.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
  # A run by hand builds them, and drafts nothing.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          binary=$(.ci/binary)
          echo "BINARY=$binary" >> "$GITHUB_ENV"
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$("$BINARY" --version)" = "lodestar ${GITHUB_REF_NAME#v}"
      - name: Probe the binary
        run: |
          "$BINARY" harness run --pack lodestar-core
      - name: Pack
        run: |
          .ci/archive "$BINARY" "$(rustc --print host-tuple)" dist
          .ci/packages "$BINARY" dist
      - name: Pack the npm package that is for every platform
        if: matrix.runner == 'ubuntu-24.04'
        run: |
          (cd sdk/typescript && npm install --no-package-lock --ignore-scripts && npm run build)
          .ci/npm-package dist
      - name: Run the demo from the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/wheel"
          "$RUNNER_TEMP/wheel/bin/pip" install --no-index dist/*.whl
          "$RUNNER_TEMP/wheel/bin/lodestar" demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*
          if-no-files-found: error

  draft:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz *.whl *.tgz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*
