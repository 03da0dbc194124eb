"""Times whole detection jobs on one core, by resct-gpu and by job_peer.py in turn, and prints a Markdown table.

The recording is looped and converted to each format. The figures are medians of CPU seconds, and the peer's are from the
faster of its readers. This needs ffmpeg, and a Python with onnxruntime, soundfile and soxr.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from job_peer import READERS, cpu_seconds

STEREO = ["-ar", "48000", "-ac", "2"]
FORMATS = {
    "WAV": ("wav", STEREO),
    "FLAC": ("flac", STEREO),
    "Vorbis": ("ogg", [*STEREO, "-c:a", "libvorbis", "-q:a", "4"]),
    "MP3": ("mp3", [*STEREO, "-b:a", "192k"]),
    "WAV, 250 kHz mono": ("wav", ["-ar", "250000", "-ac", "1"]),
}
ONE_CORE = dict.fromkeys(["GOMAXPROCS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, env=os.environ | ONE_CORE, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return done


def compare(program: str, model: str, exported: Path, recording: Path, rounds: int) -> str:
    seconds, events = defaultdict(list), {}
    for _ in range(rounds):
        start = cpu_seconds()
        events["ours"] = run(program, "detect", "--device", "cpu", "--model", model, recording).stdout.count("\n") - 1
        seconds["ours"].append(cpu_seconds() - start)
        for reader in READERS:
            peer = run(sys.executable, Path(__file__).with_name("job_peer.py"), exported, recording, "--reader", reader)
            seconds[reader].append(float(peer.stderr.split()[-1]))
            events[reader] = peer.stdout.count("\n") - 1
    medians = {who: round(statistics.median(times), 3) for who, times in seconds.items()}
    print(model, recording.name, "seconds:", medians, "rows:", events, file=sys.stderr)
    ours = medians.pop("ours")
    return f"{ours:.2f} ({min(medians.values()):.2f}) | {min(medians.values()) / ours:.1f}×"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("models", nargs="+", help="run folders or model files")
    parser.add_argument("--program", default="bin/resct-gpu", help="the binary (default: %(default)s)")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        exported = {model: Path(folder, f"{i}.onnx") for i, model in enumerate(args.models)}
        for model, path in exported.items():
            run(args.program, "export", "--model", model, "--out", path)
        rows = ["".join(f" | {model} | Speed-up" for model in args.models), " | ".join(["---"] * (1 + 2 * len(args.models)))]
        for name, (extension, options) in FORMATS.items():
            recording = Path(folder, f"recording.{extension}")
            run("ffmpeg", "-nostdin", "-y", "-stream_loop", "-1", "-i", args.recording, "-t", str(60 * args.minutes), *options, recording)
            rows.append(" | ".join([name, *(compare(args.program, model, path, recording, args.rounds) for model, path in exported.items())]))
    print(*(f"| {row} |" for row in rows), sep="\n")


if __name__ == "__main__":
    main()
