"""Loads a model file into the PyTorch reference and prints a recording's frame scores as JSON, class by class."""

import json
import sys

import soundfile
import torch
from frontend import reference_view
from safetensors import safe_open
from safetensors.torch import load_file

from model import SHAPES, EffiCRNN


def score(model_file: str, recording: str) -> list[list[float]]:
    with safe_open(model_file, "pt") as file:
        metadata = file.metadata()
    shape = SHAPES[json.loads(metadata["network"])["name"]]
    network = EffiCRNN(shape, len(json.loads(metadata["classes"])))
    weights = load_file(model_file)
    # Strict loading forgives absent batch counters.
    assert weights.keys() == network.state_dict().keys()
    network.load_state_dict(weights, strict=True)
    audio = torch.from_numpy(soundfile.read(recording, dtype="float32")[0])
    with torch.no_grad():
        frames, _ = network.eval()(reference_view(audio[None], shape.mels))
    return frames[0].T.tolist()


if __name__ == "__main__":
    print(json.dumps(score(sys.argv[1], sys.argv[2])))
