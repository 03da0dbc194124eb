"""Repeats in the peer the work that train/peer_bench_test.go describes in a JSON file, and prints what it gets.

usage: replay.py CASES [DEVICE MODE]
"""

import json
import sys
from pathlib import Path
from typing import Any

import logmel
import networks
import torch
from detection import Detector
from engine import Engine, Inputs
from safetensors.torch import load_file
from torch.utils.flop_counter import FlopCounterMode
from training import Batch, Trainer

TYPES = {"audio": torch.int16, "partners": torch.int64}


def load(case: dict[str, Any], file: str) -> networks.Network:
    weights = load_file(case[file])
    network = networks.build(case["model"], len(weights["frame.bias"]), dropout=0, samples=len(case["recording"]))
    network.load_state_dict(weights)
    return network


def losses(engine: Engine, case: dict[str, Any]) -> list[float]:
    batches = [
        Batch(**{name: torch.tensor(values, dtype=TYPES.get(name, torch.float32)) for name, values in step.items()})
        for step in case["steps"]
    ]
    inputs = Inputs(engine, batches[0])
    long_windows = max(int((batch.windows > logmel.WINDOW).sum()) for batch in batches)
    trainer = Trainer(engine, load(case, "student"), case["method"], Batch(*inputs.placed), long_windows)

    def feed(batch: Batch) -> None:
        with inputs.filling() as tensors:
            for tensor, values in zip(tensors, batch, strict=True):
                tensor.copy_(values)

    # The warm-up moves none of the student's weights, and what it leaves in the optimiser is cleared.
    feed(batches[0]._replace(learning_rate=torch.zeros(())))
    step = engine.prepared(trainer.step)
    trainer.teacher.network.load_state_dict(load_file(case["teacher"]), strict=False)  # it keeps no batch counters
    for tensor in trainer.sums, *(tensor for state in trainer.optimiser.state.values() for tensor in state.values()):
        tensor.zero_()
    for batch in batches:
        feed(batch)
        step()
    return trainer.sums.tolist()


def replay(engine: Engine, case: dict[str, Any]) -> dict[str, Any]:
    torch.compiler.reset()  # or the networks would exhaust its number of recompilations
    network, recording = load(case, "trained").eval(), torch.tensor([case["recording"]])
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, network.bands, recording.shape[1] // network.hop + 1))
    size = {"parameters": sum(p.numel() for p in network.parameters()), "macs_per_clip": counter.get_total_flops() // 2}
    scores = Detector(engine, network).score(recording.to(engine.device))
    return size | {"losses": losses(engine, case), "scores": scores[0].T.flatten().tolist()}


def main(path: str, device: str = "cpu", mode: str = "float32") -> None:
    engine, cases = Engine(device, mode), json.loads(Path(path).read_text())
    results = [replay(engine, case) for case in cases]
    # The front end that a GPU uses is checked on a CPU too.
    engine.clipwise = False
    print(json.dumps([*results, replay(engine, cases[0])]))


if __name__ == "__main__":
    main(*sys.argv[1:])
