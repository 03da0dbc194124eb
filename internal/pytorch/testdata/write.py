"""Writes the checkpoints beside this file, with every kind of content that the reader has to take or step over."""

import argparse
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch

base = torch.arange(12.0)
contents = {
    "weights": OrderedDict(
        plain=base.reshape(3, 4),
        transposed=base.reshape(3, 4).T,
        part=base[5:10:2],
        parameter=torch.nn.Parameter(torch.tensor([1.5, -2.0])),
        half=torch.tensor([0.25, -3.0], dtype=torch.float16),
        bfloat=torch.tensor([0.25, -3.0], dtype=torch.bfloat16),
        scalar=torch.tensor(2.5, dtype=torch.float64),
        count=torch.tensor(7),
        empty=torch.zeros(0, 3),
    ),
    "settings": {"name": "crnn", "pooling": [[2, 2], (1, 300)], 7: -70000, "large": -(2**40), "rate": 0.5, "on": True},
    "unknown": [np.float64(0.1), argparse.Namespace(a=1), 2**80, b"bytes", None],
}
for protocol in (2, 4):
    torch.save(contents, Path(__file__).with_name(f"protocol{protocol}.pt"), pickle_protocol=protocol)
