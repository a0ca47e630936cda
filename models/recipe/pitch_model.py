"""models/pitch: harmonic combs, and a recurrent network that weighs them."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from recipe.pitch_scenes import PitchScenes
from recipe.training import checkpointed
from streamer.support.progress import track
from streamer.voice.frames.candidates import BIN_HZ, BINS, DELAY, SHORT_BINS, STEPS_PER_OCTAVE
from streamer.voice.frames.likelihood import COMBS, GRID, MEMORY

_SCENES, _BATCH, _STEPS = 14_000, 32, 2200
_EXPONENTS = 0.45, 0.2  # of the power, for each comb
_TAPS, _POOLED = 2 * DELAY + 1, 6
_OUTPUTS = "trust", "prior", "unvoiced", "sharp", "soft"
_WIDTH = 2 * BINS + SHORT_BINS


def _comb() -> Tensor:
    """Positive on a candidate's harmonics and negative between them, where half of it has some."""
    harmonic = torch.arange(BINS)[:, None] * BIN_HZ / torch.from_numpy(GRID)
    comb = (2 * torch.pi * harmonic).cos() * (harmonic > 0.25) / (1 + harmonic) ** 0.5
    return comb / comb.norm(dim=0)


class PitchNetwork(nn.Module):
    """Arrays are (frames, streams, ...). It gives the combs' fits, and how to weigh them."""

    def __init__(self) -> None:
        super().__init__()
        self.combs = nn.ParameterList(_comb() for _ in range(COMBS))
        self.gate = nn.Parameter(torch.tensor([[0.3], [0.0]]).repeat(1, BINS))
        self.mix = nn.Linear(_WIDTH + COMBS * (len(GRID) // _POOLED + 1), 96)
        self.recurrent = nn.GRU(96, MEMORY)
        self.prior = nn.Linear(MEMORY, len(GRID))
        self.trust = nn.Linear(MEMORY, COMBS * _TAPS)
        self.voicing = nn.Linear(MEMORY, 1)

    def forward(self, levels: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        long, background = levels[..., :BINS], levels[..., -BINS:]
        gate = torch.sigmoid(self.gate[0] * (long - background) + 3 * self.gate[1])
        fits = []
        for comb, exponent in zip(self.combs, _EXPONENTS, strict=True):
            spectrum = (exponent * long).exp() * gate
            fits.append(spectrum @ comb * (1 / spectrum.norm(dim=2, keepdim=True)))
        inputs = [levels / 6 + 1.3]
        for fit in fits:
            coarse = 3 * nn.functional.max_pool1d(fit, _POOLED)
            inputs += [coarse, 3 * coarse.amax(dim=2, keepdim=True)]
        mixed = self.mix(torch.cat(inputs, dim=2)).relu()
        state, memory = self.recurrent(mixed, memory)
        trust = 4 * self.trust(state) + 3
        return memory, trust, 3 * self.prior(state), -3 * self.voicing(state), *fits


def _odds(trust: Tensor, prior: Tensor, unvoiced: Tensor, *fits: Tensor) -> Tensor:
    """What `LearnedLikelihood` makes of the outputs, with gradients."""
    fit = nn.functional.pad(torch.stack(fits, dim=2), (0, 0, 0, 0, 0, 0, 2 * DELAY, 0))
    for tap, weights in enumerate(trust.unflatten(2, (_TAPS, 1, COMBS)).unbind(2)):
        prior = prior + (weights @ fit[tap : tap + len(prior)])[:, :, 0]
    return torch.cat((prior, unvoiced), dim=2)


def _loss(odds: Tensor, pitch: Tensor) -> Tensor:
    known, voiced = ~pitch.isnan(), pitch > 0
    steps = STEPS_PER_OCTAVE * (pitch[voiced][:, None] / torch.from_numpy(GRID)).log2()
    wanted = (-0.5 * (steps / 0.8).square()).clamp(min=-30).softmax(dim=1)
    voicing = nn.functional.binary_cross_entropy_with_logits(
        -odds[..., -1][known], voiced[known].float()
    )
    return voicing + 0.3 * nn.functional.cross_entropy(odds[..., :-1][voiced], wanted)


def _train(network: PitchNetwork, data: Path) -> None:
    scenes = PitchScenes.of(data)
    made = [scenes.scene(number) for number in track(range(_SCENES), _SCENES, "Scenes")]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, _STEPS, pct_start=0.05)
    for _ in track(range(_STEPS), _STEPS, "Pitch"):
        batch = (made[row] for row in torch.randint(_SCENES, (_BATCH,)))
        levels, pitch = (torch.from_numpy(np.stack(part, 1)) for part in zip(*batch, strict=True))
        optimiser.zero_grad()
        _loss(_odds(*network(levels.float(), torch.zeros(1, _BATCH, MEMORY))[1:]), pitch).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()


def build(data: Path, work: Path, target: Path) -> None:
    torch.manual_seed(0)
    network = PitchNetwork()
    checkpointed(network, work / "pitch.pt", lambda: _train(network, data))
    target.parent.mkdir(exist_ok=True)
    torch.onnx.export(
        network.eval(),
        (torch.zeros(7, 1, _WIDTH), torch.zeros(1, 1, MEMORY)),
        target,
        input_names=["levels", "memory"],
        output_names=["next_memory", *_OUTPUTS],
        dynamic_axes={name: {0: "time"} for name in ("levels", *_OUTPUTS)},
        opset_version=20,
        dynamo=False,
    )
