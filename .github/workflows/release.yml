name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest image, since a binary needs at least the glibc that it was linked with.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu, file: statemend }
          - { os: macos-latest, target: aarch64-apple-darwin, file: statemend }
          - { os: macos-latest, target: x86_64-apple-darwin, file: statemend }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, file: statemend.exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      FILE: ${{ matrix.file }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET"
      - run: cargo +1.95 build --locked --release --target "$TARGET"
      - run: tar -czf "statemend-$TARGET.tar.gz" LICENSE-APACHE LICENSE-MIT -C "target/$TARGET/release" "$FILE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: statemend-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum statemend-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft statemend-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
