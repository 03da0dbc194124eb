"""Writes three ResCT steps of a small EffiCRNN on synthetic audio, computed in float64, for train/golden_test.go.

usage: golden_step.py train/testdata/steps.safetensors
"""

import math
import sys

import torch
from engine import Engine
from networks import HALVE_BOTH, HALVE_FREQUENCY, EffiCRNN, Network, Stage
from safetensors.torch import save_file
from torch import Tensor
from training import Batch, Trainer, view

CLIPS, SAMPLES, BANDS, CLASSES = 6, 8000, 32, 10  # two clips of each part
WARM_UP_STEPS = 3


def audio() -> Tensor:
    """A rising sawtooth in noise for each clip. It is made of integers, so that the Go test can repeat it exactly."""
    time, clip = torch.arange(SAMPLES), torch.arange(1, CLIPS + 1)[:, None]
    sawtooth = (clip * time * time // 16) % 8192 - 4096
    noise = (time + clip * SAMPLES) ** 3 % 1009 - 504
    return (sawtooth * (time // 1000 % 3 != clip % 3) + noise).short()


def network() -> Network:
    stages = [Stage(True, 1, 8, HALVE_BOTH, 1), Stage(False, 2, 8, HALVE_FREQUENCY, 2)]
    made = EffiCRNN(BANDS, HALVE_BOTH, stages, 1, CLASSES, dropout=0, samples=SAMPLES)
    with torch.no_grad():
        made.frame.weight *= 5  # or every output would be near one half
    return made.double()


def first_batch(frames: int) -> Batch:
    frame_labels = (torch.rand(2, frames, CLASSES) < 0.2).double()
    return Batch(
        audio=audio(),
        frame_labels=frame_labels,
        clip_labels=torch.cat([frame_labels.amax(1), (torch.rand(2, CLASSES) < 0.3).double()]),
        partners=torch.tensor([1, 0, 3, 2, 5, 4]),
        share=torch.tensor(0.75),
        rates=torch.tensor([16000.0, 12000, 21000, 9000, 30000, 14000]),
        windows=torch.tensor([2048.0, 1024, 2600, 4096, 1500, 1800]),
        weak_rates=torch.tensor([18000.0, 13000]),
        **{name: torch.zeros(()) for name in ("learning_rate", "teacher_weight", "teacher_share")},
    )


def steps() -> dict[str, Tensor]:
    torch.manual_seed(1)
    student, teacher = network(), network()  # drawn in float32, so the file holds them exactly
    torch.set_default_dtype(torch.float64)
    batch = first_batch(student.frames)
    trainer = Trainer(Engine("cpu", "float32"), student, "resct", batch, long_windows=CLIPS)
    trainer.teacher.network.load_state_dict(teacher.state_dict(), strict=False)  # it keeps no batch counters
    strong = view(trainer.front_end.at(batch.audio, batch.rates, batch.windows, CLIPS), batch)
    weak = view(trainer.front_end.at(batch.audio[4:], batch.weak_rates, trainer.weak_windows, 0), batch)
    kept = {"main": strong, "weak": weak, "frames": batch.frame_labels, "tags": batch.clip_labels}
    kept |= {"rates": batch.rates, "windows": batch.windows, "weak_rates": batch.weak_rates}

    def keep_weights(suffix: str) -> None:
        for role, weights in ("student", student), ("teacher", trainer.teacher.network):
            kept.update({f"{role}{suffix}.{name}": tensor.clone() for name, tensor in weights.state_dict().items()})

    keep_weights("")
    for step in 1, 2, 3:
        ramp = math.exp(-5 * (1 - step / WARM_UP_STEPS) ** 2)
        batch.learning_rate.fill_(1e-3 * ramp)
        batch.teacher_weight.fill_(2 * ramp)
        batch.teacher_share.fill_(1 / (step + 1))
        trainer.sums.zero_()
        trainer.step()
        terms = zip(("sup", "usp", "ts"), trainer.sums.clone().split(1), strict=True)
        kept |= {f"loss{step}.{name}": value for name, value in terms}
        if step == 1:
            kept |= {f"grad.{name}": p.grad.clone() for name, p in student.named_parameters() if p.grad is not None}
    keep_weights("_after")
    output = student.eval()(strong)
    return kept | {"eval_after.frame": output.frames, "eval_after.clip": output.clips}


if __name__ == "__main__":
    save_file({name: tensor.detach().float().contiguous() for name, tensor in steps().items()}, sys.argv[1])
