"""Times in PyTorch what `resct-gpu bench` times, and prints JSON with the same keys."""

import argparse
import json
import math
import random
import resource
import statistics
import sys
import time
from collections.abc import Callable

import logmel
import networks
import torch
from detection import Detector
from engine import SWITCHES, Engine, Inputs
from torch import Tensor
from training import METHODS, Batch, Trainer

CLASSES, ROUNDS, NOISE_LEVEL = 10, 3, 0.1


def resolutions(reference: int, normal: Tensor) -> Tensor:
    return reference * (1.25**normal).clamp(0.5, 2)


class Sampler:
    """Draws batches from one batch of noise, as the paper's preset does.

    There, half of the windows are longer than the reference on average. Here half of each batch's are, which is the
    same work in shapes that never change.
    """

    def __init__(self, counts: list[int], frames: int, method: str, steps: int) -> None:
        strong, weak, unlabelled = counts
        self.counts, self.resct, self.steps, self.done = counts, method == "resct", steps, 0
        clips = sum(counts)
        self.long_windows = clips // 2
        self.pool = Batch(
            audio=(NOISE_LEVEL * logmel.FULL_SCALE * torch.randn(clips, networks.CLIP_SAMPLES)).short(),
            frame_labels=(torch.rand(strong, frames, CLASSES) < 0.05).float(),
            clip_labels=(torch.rand(strong + weak, CLASSES) < 0.1).float(),
            partners=torch.arange(clips),
            rates=torch.zeros(clips),
            windows=torch.zeros(clips),
            weak_rates=torch.zeros(unlabelled),
            **{name: torch.zeros(()) for name in ("share", "learning_rate", "teacher_weight", "teacher_share")},
        )

    def shuffled(self, parts: int) -> Tensor:
        """Permutes the clips within each of the first parts."""
        order = self.pool.partners.clone()
        for part in order.split(self.counts)[:parts]:
            part.copy_(part[torch.randperm(len(part))])
        return order

    def fill(self, batch: Batch) -> None:
        picks = self.shuffled(3)
        for rows, source in zip(batch[:3], self.pool[:3], strict=True):
            torch.index_select(source, 0, picks[: len(rows)], out=rows)
        batch.partners.copy_(self.shuffled(3 if self.resct else 2))
        batch.share.fill_(random.betavariate(0.2, 0.2) if random.random() < 0.5 else 1)
        for rates in batch.rates, batch.weak_rates:
            rates.copy_(resolutions(logmel.RATE, torch.randn(len(rates))))
        signs = torch.where(torch.randperm(len(picks)) < self.long_windows, 1, -1)
        batch.windows.copy_(2 * resolutions(logmel.WINDOW // 2, signs * torch.randn(len(picks)).abs()).round())

        self.done += 1
        halves = 2 * self.done / self.steps
        ramp = math.exp(-5 * max(1 - halves, 0) ** 2)
        batch.learning_rate.fill_(1e-3 * ramp * math.cos(math.pi / 2 * max(halves - 1, 0)) ** 2)
        batch.teacher_weight.fill_(2 * ramp)
        batch.teacher_share.fill_(max(1 / (self.done + 1), 1e-3))


def median_seconds(engine: Engine, calls: int, work: Callable[[], None]) -> float:
    """Within a round the host runs ahead of the device."""
    rounds, times = min(calls, ROUNDS), []
    for index in range(rounds):
        share, began = (calls + index) // rounds, time.perf_counter()
        for _ in range(share):
            work()
        engine.wait()
        times.append((time.perf_counter() - began) / share)
    return statistics.median_high(times)


def require_finite(values: Tensor, what: str) -> None:
    if not values.isfinite().all():
        sys.exit(f"the {what} are not finite")


def time_steps(engine: Engine, args: argparse.Namespace) -> dict[str, float]:
    network = networks.build(args.model, CLASSES)
    sampler = Sampler(args.batch, network.frames, args.method, args.steps + 1)
    began = time.perf_counter()
    inputs = Inputs(engine, sampler.pool)
    trainer = Trainer(engine, network, args.method, Batch(*inputs.placed), sampler.long_windows)

    def feed() -> None:
        with inputs.filling() as tensors:
            sampler.fill(Batch(*tensors))

    feed()
    step = engine.prepared(trainer.step)
    engine.wait()
    startup = time.perf_counter() - began

    def advance() -> None:
        feed()
        step()

    seconds = median_seconds(engine, args.steps, advance)
    require_finite(trainer.sums, "losses")
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    memory = torch.cuda.max_memory_allocated() if engine.on_gpu else resident
    return {"step_s": seconds, "step_memory_gib": memory / 2**30, "startup_s": startup}


def time_detection(engine: Engine, args: argparse.Namespace) -> dict[str, float]:
    network = networks.build(args.model, CLASSES)
    detector = Detector(engine, network)
    audio = NOISE_LEVEL * torch.randn(sum(args.batch), networks.CLIP_SAMPLES)
    inputs = Inputs(engine, [audio])
    scores = torch.empty(len(audio), network.frames, CLASSES, device=engine.device)
    downloaded = torch.empty(scores.shape, pin_memory=engine.on_gpu)

    def feed() -> None:
        with inputs.filling() as (samples,):
            samples.copy_(audio)

    def score() -> None:
        scores.copy_(detector.score(*inputs.placed))

    feed()
    # Freezing lets the compiler treat weights as constants, which a CPU's kernels then pack once.
    with torch._inductor.config.patch(freezing=not engine.on_gpu):
        run = engine.prepared(score)
        engine.wait()

        def advance() -> None:
            feed()
            run()
            downloaded.copy_(scores, non_blocking=True)

        seconds = median_seconds(engine, args.steps, advance)
    require_finite(downloaded, "scores")
    return {"inference_x_realtime": audio.numel() / logmel.RATE / seconds}


TASKS = {"step": time_steps, "detection": time_detection}


def counts(text: str) -> list[int]:
    *frame_labelled, weak, unlabelled = (int(count) for count in text.split(","))
    if min(sum(frame_labelled), weak, unlabelled) < 1:
        raise ValueError(text)
    return [sum(frame_labelled), weak, unlabelled]


def main() -> None:
    switches = "".join(f"\n  {name:9} {meaning}" for name, meaning in SWITCHES.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"switches:{switches}", formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--model", choices=networks.NAMES, default="efficrnn")
    parser.add_argument("--method", choices=METHODS, default="resct")
    parser.add_argument("--batch", type=counts, default="16,4,40", help="STRONG,WEAK,UNLABELED, each 1 or more")
    parser.add_argument("--steps", type=int, help="to time; 3 on a CPU, 60 on a GPU")
    parser.add_argument("--mode", default="float32", help="switches joined by +, such as bf16+compile+graph")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    args = parser.parse_args()
    if args.steps is None:
        args.steps = 3 if args.device == "cpu" else 60
    if args.steps < 1:
        parser.error("there are no steps to time")
    try:
        engine = Engine(args.device, args.mode)
    except ValueError as error:
        parser.error(str(error))
    random.seed(1)
    torch.manual_seed(1)
    result = {"device": engine.name(), "model": args.model, "method": args.method, "clips": sum(args.batch)}
    result |= {"pytorch": torch.__version__, "mode": args.mode}
    for task in args.tasks:
        result |= TASKS[task](engine, args)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
