#!/usr/bin/env bash
# Checks a GPU and prints one table. Each check is a process with a time limit, so one failure loses nothing else.
#
# usage: run.sh [--rehearse] [--parts PART,...] [FOLDER]
#   --rehearse  small sizes, long limits, no timings, and the CPU for the demo and the peer, to try this on a simulator
#   --parts     by default check,sanitize. The limits of those two, or of any other one, add up to under ten minutes.
#                 check          the tests, bench with its kernels for every network, the demo and a short training
#                 peer           efficrnn against PyTorch
#                 profile        Nsight Compute's counters for a step of efficrnn and of crnn
#                 peer-crnn      crnn against PyTorch
#                 sanitize       compute-sanitizer
#                 peer-autotune  efficrnn against PyTorch's slowest mode to compile
#                 peer-others    the other three networks against PyTorch
#   FOLDER      takes table.txt, checks.log and the profiles; by default gpu-check-results
# PYTHON names a Python with PyTorch and safetensors; by default python3.

# shellcheck disable=SC2329 # the parts are called by name
set -uo pipefail

here=$(dirname "$(realpath "$0")")
program=$here/resct-gpu python=$(command -v "${PYTHON:-python3}") parts=(check sanitize)
patience=1 full_size=() bench_steps=300 train_steps=1000 heavy_device=cuda peer_mode='cuda float32+graph+streams' peer_size=()
while [[ ${1:-} == -* ]]; do
	case $1 in
	--rehearse)
		patience=20 full_size=(--batch '1,1,1') bench_steps=1 train_steps=2 heavy_device=cpu peer_mode='' rehearsal=yes
		peer_size=(--batch '1,1,1' --steps 1 --modes float32)
		;;
	--parts) IFS=, read -ra parts <<<"${2:-}" && shift ;;
	*) parts=() && break ;;
	esac
	shift
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
rows=() failed=0

row() { rows+=("$(printf '%-22s %-8s %5s  %s' "$@")"); }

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
	elif [[ $name == bench* || $name == versus* ]]; then
		keep_timings
	fi
	row "$name" "$verdict" $((SECONDS - start)) "${detail:0:160}"
	[[ $verdict == ok ]] || failed=1
}

# keep_timings puts the whole output of the check that calls it ahead of the table.
keep_timings() {
	if [[ -v rehearsal ]]; then
		detail="ran; a rehearsal has no timings"
	else
		{ cat "$scratch/output" && echo; } >>"$scratch/timings"
	fi
}

# locate NAME TOOL sets $tool to a program of the toolkit, or notes that the check is skipped.
locate() {
	tool=$(PATH=$PATH:/usr/local/cuda/bin command -v "$2") || { row "$1" skipped - "$2 is not installed" && return 1; }
}

# imports NAME MODULES notes that the check is skipped unless Python has the modules.
imports() {
	"$python" -c "import $2" 2>/dev/null || { row "$1" skipped - "${PYTHON:-python3} cannot import $2" && return 1; }
}

method_of() { [[ $1 == efficrnn* ]] && echo resct || echo mean-teacher; }

part_check() {
	check driver 20 '^PASS' "$here/driver.test" -test.skip 'TestOpen|TestBinary|Mocks'
	check kernels 45 '^PASS' "$here/cuda.test"
	check "training tests" 45 '^PASS' "$here/train.test" -test.v -test.run GPU
	check "method tests" 45 '^PASS' "$here/method.test" -test.v -test.run GPU
	for network in efficrnn crnn efficrnn-tiny grouped-crnn awam-crnn; do
		check "bench $network" 15 '[^ ]+ s a step.*' "$program" bench --device cuda --steps "$bench_steps" \
			--model "$network" --method "$(method_of "$network")" "${full_size[@]}"
	done
	check demo 30 'On [0-9]+ held-out.*' "$program" demo --device "$heavy_device" --out "$scratch/demo"
	check "train efficrnn" 60 '^Validation.*' "$program" train --device cuda --data "$scratch/demo/data" --out "$scratch/run" \
		--batch 16,4,40 --steps "$train_steps" "${full_size[@]}" \
		--set clip_seconds=5 --set validate_every=100 --set "data.cache=$scratch/cache"
	# These tests look for the peer in ../bench.
	imports "CRNNs agree" "torch, safetensors" && check "CRNNs agree" 30 '^PASS' env -C "$here/bench" RESCT_REFERENCE_PYTHON="$python" \
		"$here/model.test" -test.v -test.run GPU
	imports "peer agrees" "torch, safetensors" && check "peer agrees" 50 '^PASS' env -C "$here/bench" RESCT_REFERENCE_PYTHON="$python" \
		RESCT_PEER="$peer_mode" "$here/train.test" -test.v -test.run TestPeer
}

# compare NAME OPTION...
compare() {
	local name="versus $1" budget=510
	shift
	imports "$name" torch && check "$name" $((budget + 10)) 'Against the best.*' "$python" "$here/bench/compare.py" \
		--program "$program" --device "$heavy_device" --budget "$budget" --log "$results/checks.log" "$@" "${peer_size[@]}"
}

part_peer() { compare efficrnn --networks efficrnn --limit 330; }
part_peer-crnn() { compare crnn --networks crnn --limit 240; }
part_peer-autotune() { compare autotune --networks efficrnn --modes bf16+autotune+graph+streams; }
part_peer-others() {
	compare others --networks grouped-crnn awam-crnn efficrnn-tiny --limit 150 --modes bf16+graph+streams bf16+compile+graph+streams
}

part_profile() {
	local metrics=(
		gpu__time_duration.sum dram__bytes_read.sum dram__bytes_write.sum lts__t_sector_hit_rate.pct
		smsp__issue_active.avg.pct_of_peak_sustained_active
	) step launches csv
	locate profile ncu || return
	for network in efficrnn crnn; do
		step=("$program" bench --device cuda --steps 1 --model "$network" --method "$(method_of "$network")" "${full_size[@]}")
		check "launches of $network" 15 '^All, one by one +[0-9]+' "${step[@]}"
		launches=$(awk '/^All, one by one/ { print $5 }' "$scratch/output") csv=$results/ncu-$network.csv
		# With the clocks left alone, the times are those of a real step.
		check "ncu $network" 230 '^Network.*' "$tool" --clock-control none --launch-count "${launches:-300}" \
			--section SpeedOfLight --section Occupancy --section WarpStateStats --metrics "$(IFS=, && echo "${metrics[*]}")" \
			--csv --page raw --log-file "$csv" "${step[@]}"
		check "ncu $network, rows" 5 '^[1-9][0-9]*' grep -c '^"[0-9]' "$csv"
	done
}

# sanitize TOOL SECONDS COMMAND...
sanitize() {
	check "$1" "$2" '(ERROR|RACECHECK) SUMMARY: 0 .*' "$tool" --tool "$1" --error-exitcode 1 "${@:3}"
}

part_sanitize() {
	local step=("$program" bench --device cuda --model efficrnn-tiny --batch '1,1,1' --steps 1)
	locate sanitize compute-sanitizer || return
	# In the kernel tests every tensor is an allocation of its own, which is what memcheck needs.
	sanitize memcheck 60 "$here/cuda.test" -test.run 'TestOperations$'
	sanitize racecheck 80 "${step[@]}"
	sanitize synccheck 20 "${step[@]}"
	sanitize initcheck 20 "${step[@]}"
}

for part in "${parts[@]:-}"; do
	declare -F "part_$part" >/dev/null || { sed -n '/^# usage/,/^# PYTHON/s/^# //p' "$0" >&2 && exit 2; }
done
results=${1:-gpu-check-results}
mkdir -p "$results" && : >"$scratch/timings" || exit

row Check Result s Detail
# The tests skip where there is no GPU, so nothing else counts unless this finds one.
check doctor 60 '[0-9]+ of [0-9]+ cases pass on [^,]*' "$program" doctor --device cuda
if grep -q '^Self-test' "$scratch/output"; then
	for part in "${parts[@]}"; do
		"part_$part"
	done
fi
printf '%s\n' "${rows[@]}" | cat "$scratch/timings" - | tee -a "$results/table.txt"
exit $failed
