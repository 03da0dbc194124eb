"""Answers pretrained_test.go's questions with the reference implementation, whose folder must be on PYTHONPATH.

Each folder among the arguments has a question: audio, a head, and a checkpoint's tensors behind "checkpoint.".
"""

import importlib
import sys
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import hardswish

FRAME_PREFIX = "model.frame_mn."
sys.modules |= {name: Mock() for name in ("soundfile", "scipy.signal")}  # with which it reads files
oracle: Any = importlib.import_module("oracle")


def part(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def efficient_at(audio: Tensor) -> tuple[Tensor, list[tuple[int, int]]]:
    """Gives the features, and each block's strides over bands and frames."""
    return oracle.front_end(audio), [(1 + (i in (1, 3, 6, 12)), 1 + (i in (1, 3))) for i in range(15)]


def pretrained_sed(audio: Tensor) -> tuple[Tensor, list[tuple[int, int]]]:
    """Does the same for the frame-wise networks, which the reference does not cover."""
    window = torch.hann_window(400, periodic=False)
    power = torch.stft(audio[:, 1:] - 0.97 * audio[:, :-1], 512, 160, 400, window, return_complex=True).abs() ** 2
    place = 129 * torch.log1p(torch.arange(257.0).double() * 16000 / 512 / 700) / torch.tensor(11.0).double().log()
    mel = (1 - (place - torch.arange(1, 129)[:, None]).abs()).relu().float() @ power
    features = (mel.clamp(min=1e-7).log()[:, None] + 4.5) / 5
    return features, [(1 + (i in (1, 2, 5, 7, 10, 14)), 1 + (i == 1)) for i in range(15)]


def answer(question: dict[str, Tensor]) -> dict[str, Tensor]:
    state = part(question, "checkpoint.")
    frame_wise = part(state, FRAME_PREFIX)
    features, strides = (pretrained_sed if frame_wise else efficient_at)(question["audio"])
    state = frame_wise or state
    maps = [hardswish(oracle.convolution(state, oracle.STEM, (2, 2))(features))]
    for index, stride in enumerate(strides):
        maps.append(oracle.Block(state, index, stride, 1)(maps[-1]))
    top = hardswish(oracle.convolution(state, oracle.TOP)(maps[-1])).mean(2, keepdim=True)
    frames = torch.cat([x.permute(0, 3, 2, 1).flatten(2) for x in (maps[6], maps[12], top)], 2)

    head = oracle.Head(frames, len(question["frame.bias"])).eval()
    for layer, prefix in (head.narrow, "head.narrow."), (head.gru, "gru."), (head.output, "frame."):
        layer.load_state_dict(part(question, prefix))
    return {"features": features[:, 0].mT.contiguous(), "frames": frames, "scores": head(frames)[0]}


if __name__ == "__main__":
    with torch.no_grad():
        for folder in map(Path, sys.argv[1:]):
            save_file(answer(load_file(folder / "question.safetensors")), folder / "answer.safetensors")
