"""A whole detection job in Python: libsndfile and soxr, or ffmpeg, and then ONNX Runtime on one thread.

The events go to standard output, and the CPU seconds to standard error. Those count ffmpeg, but not Python's start or
its imports. Unlike resct-gpu, the peer always takes the mean of the channels, and has only the median filter.
"""

import argparse
import json
import resource
import subprocess
import sys
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import onnxruntime
import soundfile
import soxr
from numpy.typing import NDArray

Samples: TypeAlias = NDArray[np.float32]
BLOCK = 1 << 15  # frames, which stay in the cache


def read_with_libsndfile(path: str, rate: int) -> Iterator[Samples]:
    with soundfile.SoundFile(path) as recording:
        is_short = recording.subtype == "PCM_16"  # NumPy converts those faster than libsndfile does
        frames = np.empty((BLOCK, recording.channels), np.int16 if is_short else np.float32)
        weights = np.full(recording.channels, (2.0**-15 if is_short else 1) / recording.channels, np.float32)
        resampler = soxr.ResampleStream(recording.samplerate, rate, 1) if recording.samplerate != rate else None
        count = BLOCK
        while count == BLOCK:
            count = len(recording.read(out=frames))
            block = frames[:count].astype(np.float32, copy=False)
            mono = block @ weights if recording.channels > 1 else block[:, 0] * weights[0]
            yield resampler.resample_chunk(mono, last=count < BLOCK) if resampler else mono


def read_with_ffmpeg(path: str, rate: int) -> Iterator[Samples]:
    """Uses ffmpeg's default resampler, whose filter is shorter, and so faster, than soxr's and ours."""
    command = ["ffmpeg", "-nostdin", "-v", "error", "-threads", "1", "-filter_threads", "1", "-i", path]
    command += ["-af", f"aresample=osr={rate}:ochl=mono:osf=flt:rematrix_maxval=1", "-flush_packets", "0", "-f", "f32le", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as ffmpeg:
        while ffmpeg.stdout and (raw := ffmpeg.stdout.read(4 * BLOCK)):
            yield np.frombuffer(raw, np.float32)
    if ffmpeg.returncode != 0:
        sys.exit(f"{path}: ffmpeg failed")


READERS = {"libsndfile": read_with_libsndfile, "ffmpeg": read_with_ffmpeg}


class Detector:
    def __init__(self, path: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.about = {key: json.loads(value) for key, value in self.session.get_modelmeta().custom_metadata_map.items()}
        self.rate = self.about["sample_rate"]
        self.frame = round(self.about["frame_seconds"] * self.rate)  # samples

    def scores(self, blocks: Iterator[Samples]) -> Samples:
        """Returns [frame, class]. Windows overlap by a fifth, where one fades into the next. Larger batches gain nothing."""
        window = np.zeros((1, self.about["clip_samples"]), np.float32)
        clip, filled = window[0], 0
        parts: list[Samples] = []

        def score() -> int:
            """Returns the samples from this window's start to the next one's."""
            new = self.session.run(["scores"], {"waveform": window})[0][0]
            overlap = len(new) // 5
            if parts:
                old, parts[-1] = parts[-1][-overlap:], parts[-1][:-overlap]
                new[:overlap] = old + np.linspace(0, 1, overlap + 2, dtype=np.float32)[1:-1, None] * (new[:overlap] - old)
            parts.append(new)
            return (len(new) - overlap) * self.frame

        total = 0
        for block in blocks:
            total += len(block)
            while filled + len(block) > len(clip):
                clip[filled:], block = block[: len(clip) - filled], block[len(clip) - filled :]
                stride = score()
                filled = len(clip) - stride
                clip[:filled] = clip[stride:]
            clip[filled : filled + len(block)] = block
            filled += len(block)
        clip[filled:] = 0 if parts else np.pad(clip[:filled], (0, len(clip) - filled), self.about["padding"])[filled:]
        score()
        return np.concatenate(parts)[: -(-total // self.frame)]

    def events(self, scores: Samples) -> Iterator[tuple[float, float, str]]:
        for label, rule, track in zip(self.about["classes"], self.about["post_processing"], scores.T, strict=True):
            reach, threshold = rule.get("median", 1) // 2, rule["threshold"]
            is_within = median_above(track, min(rule.get("extent", threshold), threshold), reach)
            spans = np.flatnonzero(np.diff(is_within, prepend=False, append=False)).reshape(-1, 2)
            if "extent" in rule:  # a span must pass the threshold somewhere
                passes = np.append(0, np.cumsum(median_above(track, threshold, reach)))
                spans = spans[passes[spans[:, 1]] > passes[spans[:, 0]]]
            yield from ((onset, offset, label) for onset, offset in (spans * self.frame / self.rate).tolist())


def median_above(track: Samples, level: float, reach: int) -> NDArray[np.bool_]:
    counts = np.cumsum(np.pad(track > level, (reach + 1, reach), "symmetric"))
    return counts[2 * reach + 1 :] - counts[: -2 * reach - 1] > reach


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an ONNX file from resct-gpu export")
    parser.add_argument("recordings", nargs="+")
    parser.add_argument("--reader", choices=READERS, default="libsndfile")
    args = parser.parse_args()
    start = cpu_seconds()
    detector = Detector(args.model)
    print("filename\tonset\toffset\tevent_label")
    for path in args.recordings:
        for onset, offset, label in detector.events(detector.scores(READERS[args.reader](path, detector.rate))):
            print(f"{path}\t{onset:.3f}\t{offset:.3f}\t{label}")
    print(f"{cpu_seconds() - start:.4f}", file=sys.stderr)


if __name__ == "__main__":
    main()
