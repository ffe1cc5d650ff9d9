name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      # .ci/run wants root on a clean Debian. /tmp is a volume, since overlays can't be stacked.
      - name: Run .ci/run
        run: |
          sudo modprobe br_netfilter
          docker run --rm --privileged --cgroupns=host --volume /tmp \
            --volume "$RUNNER_TEMP/bin/micromamba:/usr/local/bin/micromamba:ro" \
            --volume "$PWD:/src" --workdir /src debian:bookworm bash -ec '
              apt-get update -qq
              apt-get install -yqq --no-install-recommends ca-certificates git make python3-venv
              git config --global --add safe.directory /src
              .ci/run'
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: cluster-logs
          path: build/e2e-logs
          if-no-files-found: ignore

  release:
    if: github.ref_type == 'tag'
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the wheel, and check that the tag is its version
        run: |
          pipx run build --wheel
          ls "dist/lameduck-${GITHUB_REF_NAME#v}-py3-none-any.whl"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Push the image and the chart
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          make release REGISTRY="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" \
            PLATFORMS=linux/amd64,linux/arm64 SOURCE="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Publish the wheel and the chart
        run: |
          awk '/^## / { section++ } section == 1' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes-file "$RUNNER_TEMP/notes.md"
