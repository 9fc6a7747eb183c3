# A tag such as v0.2.0 gives a release with the wheels and the image. Each has run the demo first.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          working-directory: src/python
          args: --release --out ../../dist
          manylinux: "2_28"
          rust-toolchain: "1.95"
      - run: |
          pip install dist/*.whl
          semdrift demo "$RUNNER_TEMP/demo"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: |
          docker build --file config/Containerfile --tag semdrift .
          docker run --rm semdrift demo
          docker save semdrift | gzip > semdrift-image-amd64.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: image
          path: semdrift-image-amd64.tar.gz

  publish:
    if: github.ref_type == 'tag'
    needs: [wheel, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
