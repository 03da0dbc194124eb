#!/usr/bin/env bash
# Builds dist/gpu-check.tar.gz, which checks a GPU on a machine that has no Go. `make gpu-check` calls this.
set -euo pipefail
cd "$(dirname "$0")/../.."

readonly most_bytes=$((50 << 20))
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
bundle=$folder/gpu-check
mkdir -p "$bundle/bench" dist

flags=(-tags cuda -trimpath '-ldflags=-s -w')
go build "${flags[@]}" -o "$bundle/" ./cmd/resct-gpu
bench/gpu-check/tests.sh >"$bundle/tests.txt"
# Tests find their files by relative paths, so each package keeps its place.
while read -r package _; do
	go test -c "${flags[@]}" -o "$bundle/$package/test" "./$package"
	[[ ! -d $package/testdata ]] || cp -R "$package/testdata" "$bundle/$package/"
done <"$bundle/tests.txt"
cp bench/gpu-check/run.sh "$bundle/"
cp bench/*.py "$bundle/bench/"
tar -czf dist/gpu-check.tar.gz -C "$folder" gpu-check

bytes=$(wc -c <dist/gpu-check.tar.gz)
echo "dist/gpu-check.tar.gz, $((bytes >> 20)) MiB. On the GPU machine: tar -xzf gpu-check.tar.gz && gpu-check/run.sh"
((bytes < most_bytes)) || { echo "the bundle is above its limit of $((most_bytes >> 20)) MiB" >&2 && exit 1; }
