#!/usr/bin/env bash
# Checks a GPU and prints one table. Each check is a process with a time limit, so one failure loses nothing else, and
# the limits add up to less than eight minutes.
#
# usage: run.sh [--rehearse] [FOLDER]
#   --rehearse  small sizes, long limits, no timings and the demo on the CPU, for trying the script on a simulator
#   FOLDER      takes table.txt and checks.log; by default gpu-check-results
set -uo pipefail

here=$(dirname "$(realpath "$0")")
program=$here/resct-gpu
patience=1 full_size=() bench_steps=300 train_steps=1000 demo_device=cuda
if [[ ${1:-} == --rehearse ]]; then
	patience=20 full_size=(--batch '1,1,1') bench_steps=1 train_steps=2 demo_device=cpu rehearsal=yes
	shift
fi
results=${1:-gpu-check-results}
mkdir -p "$results" && : >"$results/checks.log" || exit
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
rows=() failed=0

row() { rows+=("$(printf '%-20s %-8s %5s  %s' "$@")"); }

# check NAME SECONDS SUMMARY COMMAND... passes if the command does and prints a line that matches SUMMARY.
check() {
	local name=$1 limit=$(($2 * patience)) summary=$3 start=$SECONDS status verdict=ok detail
	shift 3
	echo "$name" >&2
	timeout --kill-after=2 "$limit" "$@" >"$scratch/output" 2>&1
	status=$?
	{ echo "==== $*" && cat "$scratch/output"; } >>"$results/checks.log"
	detail=$(grep -oE -- "$summary" "$scratch/output" | tail -n 1)
	if ((status == 124 || status == 137)); then
		verdict=FAILED detail="not done in $limit s"
	elif ((status != 0)) || [[ -z $detail ]]; then
		verdict=FAILED detail=$(grep -m 1 -e '--- FAIL' "$scratch/output" || tail -n 1 "$scratch/output")
	elif [[ -v rehearsal && $name == bench* ]]; then
		detail="ran; a rehearsal has no timings"
	fi
	row "$name" "$verdict" $((SECONDS - start)) "${detail:0:160}"
	[[ $verdict == ok ]] || failed=1
}

# sanitize TOOL SECONDS COMMAND...
sanitize() {
	local tool=$1 seconds=$2 sanitizer
	shift 2
	sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer) || {
		row "$tool" skipped - "compute-sanitizer is not installed"
		return
	}
	check "$tool" "$seconds" '(ERROR|RACECHECK) SUMMARY: 0 .*' "$sanitizer" --tool "$tool" --error-exitcode 1 "$@"
}

checks() {
	# The tests skip where there is no GPU, so nothing else counts unless this finds one.
	check doctor 50 '[0-9]+ of [0-9]+ cases pass on [^,]*' "$program" doctor --device cuda
	grep -q '^Self-test' "$scratch/output" || return
	check driver 30 '^PASS' "$here/driver.test" -test.skip 'TestOpen|TestBinary'
	check kernels 45 '^PASS' "$here/cuda.test"
	check "training tests" 45 '^PASS' "$here/train.test" -test.v -test.run GPU

	local speed='"step_s":[^,]*,"inference_x_realtime":[^,]*' bench=("$program" bench --device cuda --json --steps "$bench_steps")
	check "bench efficrnn" 30 "$speed" "${bench[@]}" "${full_size[@]}"
	check "bench tiny" 15 "$speed" "${bench[@]}" --model efficrnn-tiny --batch 6,2,8 "${full_size[@]}"

	check demo 30 'On [0-9]+ held-out.*' "$program" demo --device "$demo_device" --out "$scratch/demo"
	check "train efficrnn" 60 '^Epoch.*' "$program" train --device cuda --data "$scratch/demo/data" --out "$scratch/run" \
		--batch 16,4,40 --steps "$train_steps" "${full_size[@]}" \
		--set clip_seconds=5 --set validate_every=100 --set "data.cache=$scratch/cache"

	# In the kernel tests every tensor is an allocation of its own, which is what memcheck needs.
	local step=("$program" bench --device cuda --model efficrnn-tiny --batch '1,1,1' --steps 1)
	sanitize memcheck 60 "$here/cuda.test" -test.run 'TestOperations$'
	sanitize racecheck 70 "${step[@]}"
	sanitize synccheck 20 "${step[@]}"
	sanitize initcheck 20 "${step[@]}"
}

row Check Result s Detail
checks
printf '%s\n' "${rows[@]}" | tee "$results/table.txt"
exit $failed
