"""One step of ResCT or of the mean teacher, from waveforms to the teacher's new weights."""

import copy
from typing import NamedTuple

import logmel
import torch
from engine import Engine
from networks import Network, Output
from torch import Tensor, nn
from torch.nn import functional

METHODS = "resct", "mean-teacher"


class Batch(NamedTuple):
    """All that changes between steps. Clips are frame-labelled, then clip-labelled, then unlabelled."""

    audio: Tensor  # int16 [clip, sample]
    frame_labels: Tensor  # [frame-labelled clip, frame, class]
    clip_labels: Tensor  # [labelled clip, class]
    partners: Tensor  # int64 [clip], for mixup
    share: Tensor  # of a clip in its own mixture
    rates: Tensor  # [clip]: ResCT's strong view
    windows: Tensor  # [clip]
    weak_rates: Tensor  # [unlabelled clip]
    learning_rate: Tensor
    teacher_weight: Tensor  # of the consistency loss
    teacher_share: Tensor  # how far the teacher moves towards the student


class Pass:
    """A network's forward pass. The GRU stays outside the compiled parts, where cuDNN runs it."""

    def __init__(self, engine: Engine, network: Network) -> None:
        self.engine, self.network = engine, network
        self.encoder, self.heads = engine.compiled(network.encode), engine.compiled(network.decide)

    def encode(self, features: Tensor) -> Tensor:
        with self.engine.autocast("bf16"):
            return self.encoder(features).to(features.dtype)

    def recur(self, encoded: Tensor) -> Tensor:
        with self.engine.autocast("half-gru"):
            return self.network.gru(encoded)[0].to(encoded.dtype)

    def __call__(self, features: Tensor) -> Output:
        return self.heads(self.recur(self.encode(features)))


def frozen_twin(student: Network) -> Network:
    """Shares the student's parameters, but drops nothing out and keeps no statistics."""
    twin = copy.deepcopy(student, {id(shared): shared for shared in student.parameters()})
    for module in twin.modules():
        if isinstance(module, nn.Dropout | nn.GRU):
            module.eval()
        elif isinstance(module, nn.BatchNorm2d):
            module.track_running_stats = False
    return twin


def view(magnitudes: Tensor, batch: Batch) -> Tensor:
    """Mixes and scales the magnitudes of the batch's last clips."""
    first = len(batch.partners) - len(magnitudes)
    return logmel.scaled(logmel.mixed(magnitudes, batch.partners[first:] - first, batch.share))


def cross_entropy(guess: Output, frames: slice, frame_targets: Tensor, clips: slice, clip_targets: Tensor) -> Tensor:
    present, absent = (p.clamp(min=1e-30).log() for p in (guess.clips[clips], 1 - guess.clips[clips]))
    of_frames = functional.binary_cross_entropy_with_logits(guess.logits[frames], frame_targets)
    return of_frames - (clip_targets * present + (1 - clip_targets) * absent).mean()


def distance(a: Output, b: Output, clips: slice) -> Tensor:
    return functional.mse_loss(a.frames[clips], b.frames[clips]) + functional.mse_loss(a.clips[clips], b.clips[clips])


def losses(batch: Batch, student: Output, teacher: Output, frozen: Output | None) -> tuple[Tensor, Tensor]:
    """Returns the loss, and its terms before their weights. The mean teacher has no frozen student."""
    strong, labelled = slice(len(batch.frame_labels)), slice(len(batch.clip_labels))
    unlabelled = slice(labelled.stop, None)
    frame_labels = logmel.mixed(batch.frame_labels, batch.partners[strong], batch.share)
    clip_labels = logmel.mixed(batch.clip_labels, batch.partners[labelled], batch.share)
    terms = [cross_entropy(student, strong, frame_labels, labelled, clip_labels)]
    if frozen is None:
        consistency = distance(student, teacher, slice(None))
    else:
        terms.append(cross_entropy(student, unlabelled, frozen.frames, unlabelled, frozen.clips))
        consistency = distance(student, teacher, labelled) + distance(student, teacher, unlabelled)
    return sum(terms, batch.teacher_weight * consistency), torch.stack([*terms, consistency]).detach()


class Trainer:
    """Each step reads the same batch tensors, which the caller refills.

    Shapes are static, so the caller says how many of a batch's windows may exceed the reference.
    """

    def __init__(self, engine: Engine, student: Network, method: str, batch: Batch, long_windows: int) -> None:
        self.engine, self.batch, self.resct, self.long_windows = engine, batch, method == "resct", long_windows
        for module in student.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.num_batches_tracked = None  # a launch for each layer, to no use
        teacher = copy.deepcopy(student).requires_grad_(False)
        teacher.gru.eval()  # which only stops cuDNN from saving for a backward pass
        engine.place(student)
        engine.place(teacher)
        self.student, self.teacher, self.frozen = (Pass(engine, n) for n in (student, teacher, frozen_twin(student)))
        self.parameters, self.averages = list(student.parameters()), list(teacher.parameters())
        self.optimiser = torch.optim.AdamW(
            self.parameters, batch.learning_rate, weight_decay=1e-3, fused=True, capturable="graph" in engine.switches,
        )
        self.front_end = logmel.front_end(engine, student.bands, student.hop, 1 / logmel.FULL_SCALE)
        self.view, self.losses = engine.compiled(view), engine.compiled(losses)
        self.weak_windows = torch.full_like(batch.weak_rates, logmel.WINDOW)
        self.sums = torch.zeros(3 if self.resct else 2, device=engine.device)  # of the loss's terms

    def step(self) -> None:
        batch, frozen = self.batch, None
        if self.resct:
            with self.engine.aside(1), torch.no_grad():
                unlabelled = batch.audio[len(batch.clip_labels) :]
                weak = self.front_end.at(unlabelled, batch.weak_rates, self.weak_windows, 0)
                frozen = self.frozen(self.view(weak, batch))
            magnitudes = self.front_end.at(batch.audio, batch.rates, batch.windows, self.long_windows)
        else:
            magnitudes = self.front_end.at_reference(batch.audio)
        with torch.no_grad():
            features = self.view(magnitudes, batch)
            with self.engine.aside(0):
                teacher = self.teacher(features)
        student = self.student(features)
        self.engine.rejoin(2 if self.resct else 1)

        loss, terms = self.losses(batch, student, teacher, frozen)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        with torch.no_grad():
            self.sums += terms
            # _foreach_lerp_ would take the share from the host, and a CUDA graph would keep its first value.
            moves = torch._foreach_sub(self.parameters, self.averages)
            torch._foreach_mul_(moves, batch.teacher_share)
            torch._foreach_add_(self.averages, moves)
