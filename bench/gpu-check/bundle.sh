#!/usr/bin/env bash
# Builds dist/gpu-check.tar.gz, which checks a GPU on a machine that has no Go. `make gpu-check` calls this.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly most_bytes=$((50 << 20))
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir -p "$folder/gpu-check/bench/testdata" dist

flags=(-tags cuda -trimpath '-ldflags=-s -w')
go build "${flags[@]}" -o "$folder/gpu-check/" ./cmd/resct-gpu
go test -c "${flags[@]}" -o "$folder/gpu-check/" ./cuda ./cuda/driver ./model ./train ./train/method
cp bench/gpu-check/run.sh "$folder/gpu-check/"
cp bench/*.py "$folder/gpu-check/bench/"
cp model/testdata/differentiate.py "$folder/gpu-check/bench/testdata/"
tar -czf dist/gpu-check.tar.gz -C "$folder" gpu-check

bytes=$(wc -c <dist/gpu-check.tar.gz)
echo "dist/gpu-check.tar.gz, $((bytes >> 20)) MiB. On the GPU machine: tar -xzf gpu-check.tar.gz && gpu-check/run.sh"
((bytes < most_bytes)) || { echo "the bundle is above its limit of $((most_bytes >> 20)) MiB" >&2 && exit 1; }
