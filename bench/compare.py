"""Times resct-gpu and the modes of the PyTorch peer in turn, and prints a Markdown table for each network.

Every measurement is a process with a time limit, so one failure loses nothing else. Run it with a Python that has PyTorch.
"""

import argparse
import contextlib
import json
import math
import os
import signal
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TextIO

OURS = "resct-gpu"

# Modes that need no compiler come first, so that a run that is cut short still has a peer.
MODES = {
    "cpu": ["float32", "bf16", "bf16+compile", "float32+compile"],
    "cuda": [
        "bf16+graph+streams",
        "bf16+compile+graph+streams",
        "bf16+half-gru+compile+graph+streams",
        "bf16+compile+graph",
        "bf16+nchw+compile+graph+streams",
        "bf16",
        "float32",
        "bf16+autotune+graph+streams",
    ],
}

# Without these, PyTorch on a CPU loses much of its time to page faults.
PEER_ENVIRONMENT = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 36)}

# These hold both programs to AVX2, as on most laptops.
AVX2_ENVIRONMENT = {
    "GODEBUG": "cpu.avx512f=off", "ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


class Task(NamedTuple):
    name: str
    key: str
    show: Callable[[float], str]
    speed: Callable[[float], float]


STEP = Task("step", "step_s", lambda seconds: f"{1000 * seconds:,.1f}", lambda seconds: 1 / seconds)
DETECTION = Task("detection", "inference_x_realtime", lambda times: f"{times:,.0f}", lambda times: times)
TASKS = STEP, DETECTION


def measure(command: list[str], environment: dict[str, str], limit: float, log: TextIO) -> dict[str, Any] | str:
    """Returns the JSON that a command prints, or why there is none."""
    if limit < 1:
        return "not run: out of time"
    print("====", *command, file=log, flush=True)
    try:
        process = subprocess.Popen(
            command, env=environment | os.environ, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0,
        )
    except OSError as error:
        return str(error)
    late = False
    try:
        output, complaints = process.communicate(timeout=limit)
    except subprocess.TimeoutExpired:
        late = True
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # with the compiler's workers
    if late:
        output, complaints = process.communicate()
    print(complaints, output, sep="", end="", file=log, flush=True)
    if late:
        return f"not done in {limit:.0f} s"
    if process.returncode == 0:
        with contextlib.suppress(IndexError, ValueError):
            return json.loads(output.splitlines()[-1])
    causes = [line for line in complaints.splitlines() if "error" in line.lower()] or complaints.splitlines() or ["no result"]
    return f"exit status {process.returncode}: {causes[-1].strip()[:160]}"


class Comparison:
    """The measurements of one network."""

    def __init__(self, args: argparse.Namespace, network: str) -> None:
        self.args, self.network = args, network
        self.method = args.method or ("resct" if network.startswith("efficrnn") else "mean-teacher")
        self.results: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.failures: dict[str, str] = {}

    def run(self, mode: str, deadline: float, log: TextIO) -> None:
        args = self.args
        options = ["--device", args.device, "--model", self.network, "--method", self.method, "--batch", args.batch]
        if args.steps:
            options += ["--steps", args.steps]
        if mode == OURS:
            commands, environment = {OURS: [args.program, "bench", "--json"]}, {}
        else:
            peer = [sys.executable, str(Path(__file__).with_name("peer.py")), "--mode", mode, "--tasks"]
            commands, environment = {f"{mode}, {task.name}": [*peer, task.name] for task in TASKS}, PEER_ENVIRONMENT
        for name, command in commands.items():
            if name in self.failures:
                continue
            print(f"{self.network}: {name}", file=sys.stderr, flush=True)
            result = measure(command + options, environment, min(args.limit, deadline - time.monotonic()), log)
            if isinstance(result, str):
                self.failures[name] = result
            else:
                self.results[mode].append(result)

    def values(self, mode: str, key: str) -> list[Any]:
        return [result[key] for result in self.results[mode] if key in result]

    def cell(self, mode: str, key: str, show: Callable[[float], str]) -> str:
        if not (values := self.values(mode, key)):
            return ""
        spread = f" ({show(min(values))}–{show(max(values))})" if len(values) > 1 else ""
        return show(statistics.median(values)) + spread

    def ratio(self, task: Task) -> str:
        modes = [OURS, *self.args.modes]
        speeds = {mode: task.speed(statistics.median(values)) for mode in modes if (values := self.values(mode, task.key))}
        ours = speeds.pop(OURS, None)
        if ours is None or not speeds:
            return ""
        best = max(speeds, key=speeds.__getitem__)
        return f"{ours / speeds[best]:.2f}× {best}"

    def table(self) -> str:
        rows = [["", "Step, ms", "Detection, × real time", "Step's memory, GiB"], ["---"] * 4]
        for mode in OURS, *self.args.modes:
            figures = [self.cell(mode, task.key, task.show) for task in TASKS]
            memory = self.values(mode, "step_memory_gib")
            rows.append([mode if mode == OURS else f"PyTorch {mode}", *figures, f"{max(memory):.2f}" if memory else ""])
        rows.append(["Against the best mode", *map(self.ratio, TASKS), ""])
        versions = {version for mode in self.args.modes for version in self.values(mode, "pytorch")}
        setting = [f"batch {self.args.batch}", *set(self.values(OURS, "device")), *(f"PyTorch {v}" for v in versions)]
        return "\n".join([
            f"{self.network} with {self.method}: {', '.join(setting)}\n",
            *(f"| {' | '.join(row)} |" for row in rows),
            "",
            *(f"- {name}: {why}" for name, why in self.failures.items()),
        ])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="bin/resct-gpu", help="the binary (default: %(default)s)")
    parser.add_argument("--device", choices=MODES, default="cpu")
    parser.add_argument("--avx2", action="store_true", help="hold both programs to AVX2")
    parser.add_argument("--networks", nargs="+", default=["efficrnn"])
    parser.add_argument("--method", help="default: resct for the EffiCRNNs, mean-teacher for the others")
    parser.add_argument("--batch", default="16,4,40")
    parser.add_argument("--steps", help="to time in each process")
    parser.add_argument("--modes", nargs="+", help="of the peer; see peer.py --help")
    parser.add_argument("--rounds", type=int, default=1, help="of all measurements; the table has their median and range")
    parser.add_argument("--limit", type=float, default=900, help="seconds for one process (default: %(default)s)")
    parser.add_argument("--budget", type=float, default=math.inf, help="seconds for all of them")
    parser.add_argument("--log", default=os.devnull, help="a file to which each command and its output are added")
    args = parser.parse_args()
    args.modes = args.modes or [mode for mode in MODES[args.device] if not (args.avx2 and "bf16" in mode)]
    if args.avx2:
        os.environ.update(AVX2_ENVIRONMENT)

    comparisons, deadline = [Comparison(args, network) for network in args.networks], time.monotonic() + args.budget
    with open(args.log, "a") as log, contextlib.suppress(KeyboardInterrupt):
        for _ in range(args.rounds):
            for mode in OURS, *args.modes:
                for comparison in comparisons:
                    comparison.run(mode, deadline, log)
    for comparison in comparisons:
        print(comparison.table())
    return 0 if all(comparison.ratio(task) for comparison in comparisons for task in TASKS) else 1


if __name__ == "__main__":
    sys.exit(main())
