"""The log-mel front end, each clip at its own rate and window."""

import math
import warnings
from typing import NamedTuple

import torch
from engine import Engine
from torch import Tensor
from torch.nn import functional

RATE, WINDOW = 16_000, 2048
FULL_SCALE = 32_768  # of 16-bit samples

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


class Analyser(NamedTuple):
    windows: Tensor  # [clip, 1, sample]
    filters: Tensor  # [clip, band, bin]


def analyser(rates: Tensor, lengths: Tensor, size: int, bands: int, gain: float) -> Analyser:
    """For an FFT of the given size. A window that fits a half or a quarter of it takes every second or fourth bin."""
    rates, lengths = rates[:, None, None], lengths[:, None, None]
    samples = torch.arange(size, device=rates.device)
    position = (samples - (size - lengths) / 2) / (lengths - 1)
    inside = (2 * samples + 1 - size).abs() < lengths
    windows = (0.54 - 0.46 * torch.cos(math.tau * position)) * inside

    steps = torch.arange(bands + 2, device=rates.device)[:, None] / (bands + 1)
    corners = 700 * torch.expm1(steps * torch.log1p(rates / 1400)) * (size / RATE)
    low, peak, high = corners[:, :-2], corners[:, 1:-1], corners[:, 2:]
    bins = samples[: size // 2 + 1]
    triangles = torch.minimum((bins - low) / (peak - low), (high - bins) / (high - peak)).relu()
    spacing = torch.where(2 * lengths > size, 1, torch.where(4 * lengths > size, 2, 4))
    level = gain * rates / RATE * lengths * spacing / size
    return Analyser(windows, triangles * (level * (bins % spacing == 0)))


def cut(audio: Tensor, windows: Tensor, hop: int) -> Tensor:
    size = windows.shape[2]
    return functional.pad(audio.float(), (size // 2, size // 2), mode="reflect").unfold(1, size, hop) * windows


def spectra(frames: Tensor) -> Tensor:
    """Gives complex numbers as pairs, because torch.compile generates no code for them."""
    return torch.view_as_real(torch.fft.rfft(frames))


def weigh(pairs: Tensor, filters: Tensor) -> Tensor:
    squares = pairs.square()
    return filters @ (squares[..., 0] + squares[..., 1]).sqrt().mT


def mixed(rows: Tensor, partners: Tensor, share: Tensor) -> Tensor:
    return torch.lerp(rows[partners], rows, share)


def scaled(magnitudes: Tensor) -> Tensor:
    levels = 20 * magnitudes.clamp(10 ** (-50 / 20), 10 ** (80 / 20)).log10()
    low, high = levels.amin((1, 2), keepdim=True), levels.amax((1, 2), keepdim=True)
    return (levels - low) * (2 / (high - low + 1e-8)) - 1


class FrontEnd:
    """Gives mel magnitudes [clip, band, frame] of audio [clip, sample] times gain, in static shapes, for a GPU."""

    def __init__(self, engine: Engine, bands: int, hop: int, gain: float) -> None:
        self.bands, self.hop, self.gain = bands, hop, gain
        self.analyser, self.cut, self.weigh = engine.compiled(analyser), engine.compiled(cut), engine.compiled(weigh)
        rate, window = torch.tensor([[RATE], [WINDOW]], dtype=torch.float32, device=engine.device)
        self.reference = analyser(rate, window, WINDOW, bands, gain)

    def at_reference(self, audio: Tensor) -> Tensor:
        return self.magnitudes(audio, self.reference)

    def at(self, audio: Tensor, rates: Tensor, lengths: Tensor, long_windows: int) -> Tensor:
        """At most long_windows of the lengths exceed WINDOW. Only so many clips take an FFT of twice that size."""
        if long_windows in (0, len(audio)):
            return self.at_size(audio, rates, lengths, 2 * WINDOW if long_windows else WINDOW)
        groups = lengths.argsort().split([len(audio) - long_windows, long_windows])
        result = rates.new_empty(len(audio), self.bands, audio.shape[1] // self.hop + 1)
        for clips, size in zip(groups, (WINDOW, 2 * WINDOW), strict=True):
            result.index_copy_(0, clips, self.at_size(audio[clips], rates[clips], lengths[clips], size))
        return result

    def at_size(self, audio: Tensor, rates: Tensor, lengths: Tensor, size: int) -> Tensor:
        return self.magnitudes(audio, self.analyser(rates, lengths, size, self.bands, self.gain))

    def magnitudes(self, audio: Tensor, by: Analyser) -> Tensor:
        return self.weigh(spectra(self.cut(audio, by.windows, self.hop)), by.filters)


class ClipwiseFrontEnd(FrontEnd):
    """A CPU is faster on one clip at a time: in its cache, at the clip's own FFT size, and with sparse filters."""

    def at(self, audio: Tensor, rates: Tensor, lengths: Tensor, long_windows: int) -> Tensor:
        rows = []
        for clip, rate, length in zip(audio.split(1), rates.split(1), lengths.split(1), strict=True):
            size = 1 << (int(length) - 1).bit_length()
            rows.append(self.magnitudes(clip, analyser(rate, length, size, self.bands, self.gain)))
        return torch.cat(rows)

    def magnitudes(self, audio: Tensor, by: Analyser) -> Tensor:
        filters = by.filters[0].to_sparse_csr()
        return torch.stack([weigh(spectra(cut(clip, by.windows, self.hop))[0], filters) for clip in audio.split(1)])


def front_end(engine: Engine, bands: int, hop: int, gain: float) -> FrontEnd:
    return (ClipwiseFrontEnd if engine.clipwise else FrontEnd)(engine, bands, hop, gain)
