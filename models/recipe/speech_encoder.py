"""models/voice/encoder.onnx: Whisper's first layers, fine-tuned on CREMA-D alone.

EmoDB and EmoTale stay out, so that cross-validation on them is of speakers never heard.
"""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn
from torch.nn import functional

from recipe import corpora
from recipe.augment import other_voice, training_augmenter
from recipe.whisper_layers import WhisperLayers
from streamer.audio.clips import read_clip
from streamer.features.encoder import WIDTH, mel_frames, network_inputs
from streamer.features.speech import trim_silence
from streamer.progress import track
from streamer.timebase import HOP

SOURCE, LAYERS, STRIDE = "openai/whisper-small", 4, 4
_BATCH = 32
_CROP_FRAMES = (120, 160, 200, 200)


class Run(NamedTuple):
    """Runs are short: longer ones fit CREMA-D's twelve sentences, and do worse on other corpora."""

    name: str
    share: float  # of the average that follows it; the weights that it began with get the rest
    epochs: float
    learning_rate: float
    teacher_weight: float = 0
    harsh: bool = False


_STAGES = (
    (Run("plain", 0.4, 1.5, 1e-4), Run("taught", 0.4, 1.5, 1.5e-4, 3)),
    (Run("rooms", 0.7, 1.2, 1.2e-4, 3, harsh=True),),
)


def _batches(
    data: Path, items: list[corpora.Item], steps: int, harsh: bool
) -> Iterator[tuple[np.ndarray, Tensor, Tensor, Tensor]]:
    """Rows of `items`, their degraded frames and pooling weights, and their clean frames."""
    rng, degrade = np.random.default_rng(0), training_augmenter(data, harsh)
    clips = [trim_silence(read_clip(item.path)) for item in items]
    order = np.concatenate(
        [rng.permutation(len(items)) for _ in range(steps * _BATCH // len(items) + 1)]
    )
    for rows in order[: steps * _BATCH].reshape(steps, _BATCH):
        length, examples = int(rng.choice(_CROP_FRAMES)) * HOP, []
        for row in rows:
            clean = other_voice(clips[row], rng)
            clean = np.pad(clean, (0, max(0, length - len(clean))), "wrap")
            mass = np.cumsum(np.abs(clean))
            middle = np.searchsorted(mass, mass[-1] * rng.uniform(0.3, 0.7))
            start = int(np.clip(middle - length // 2, 0, len(clean) - length))
            heard, plain = (
                mel_frames(x[start : start + length]) for x in (degrade(clean, rng), clean)
            )
            frames, weights = network_inputs(
                heard, heard.sum(axis=1).max() * 10 ** rng.uniform(-0.1, 0.4)
            )
            examples.append(
                (frames, weights / weights.sum(), network_inputs(plain, plain.sum(axis=1).max())[0])
            )
        yield rows, *(torch.tensor(np.stack(part)).float() for part in zip(*examples, strict=True))


class _Teacher(nn.Module):
    """Pulls the last layer towards Whisper's fifth and seventh, at full rate and on clean audio."""

    def __init__(self) -> None:
        super().__init__()
        self.whisper = WhisperLayers(SOURCE, 7, 2).bfloat16().requires_grad_(False)
        self.own_norm, self.norm = (nn.BatchNorm1d(n * WIDTH, affine=False) for n in (1, 2))
        self.mapping = nn.Linear(WIDTH, 2 * WIDTH)
        self.mapping.weight.data = 0.6 * torch.eye(WIDTH).repeat(2, 1)

    def forward(self, state: Tensor, clean: Tensor) -> Tensor:
        states = self.whisper.states(clean.bfloat16())
        wanted = (
            torch.cat((states[4], states[6]), 2).float().unflatten(1, (-1, STRIDE // 2)).mean(2)
        )
        wanted = self.norm(wanted.flatten(0, 1)).view_as(wanted)
        error = (
            self.mapping(self.own_norm(state.float().flatten(0, 1))).view_as(wanted).float()
            - wanted
        )
        return (
            error.square().mean() + error.mean(1).square().mean() / wanted.mean(1).square().mean()
        )


def fine_tune(network: WhisperLayers, data: Path, run: Run) -> WhisperLayers:
    """On the listeners' votes, the acted emotion, and valence and arousal, all at once."""
    torch.manual_seed(0)
    items = corpora.crema_d(data)
    votes = torch.tensor(np.array([item.votes for item in items])).float()
    acted = torch.tensor([corpora.EMOTIONS.index(item.emotion) for item in items])
    places = torch.tensor([[item.arousal, item.valence] for item in items]).float()
    head = nn.Sequential(
        nn.BatchNorm1d(LAYERS * WIDTH, affine=False), nn.Dropout(0.2), nn.Linear(LAYERS * WIDTH, 14)
    )
    nn.init.zeros_(head[2].weight)
    teacher, steps = _Teacher(), int(run.epochs * len(items) / _BATCH)
    groups = [
        {"params": [p for p in network.parameters() if p.requires_grad], "lr": run.learning_rate},
        {"params": [*head.parameters(), *teacher.mapping.parameters()], "lr": 5e-4},
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 40, 1 - step / steps)
    )
    for rows, frames, weights, clean in track(
        _batches(data, items, steps, run.harsh), steps, "Fine-tuning"
    ):
        with torch.autocast("cpu", torch.bfloat16):
            states = network.states(frames)
            pooled = torch.cat([network.pool(state, weights) for state in states], 1)
            loss = run.teacher_weight * teacher(states[-1], clean) if run.teacher_weight else 0
        heard, meant, placed = head(pooled.float()).split((6, 6, 2), 1)
        loss += functional.cross_entropy(heard, votes[rows]) + 4 * functional.mse_loss(
            0.3 * placed, places[rows]
        )
        loss += functional.cross_entropy(meant, acted[rows], label_smoothing=0.1)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        schedule.step()
    return network


def build(data: Path, work: Path, target: Path) -> None:
    network = WhisperLayers(SOURCE, LAYERS, STRIDE)
    for runs in _STAGES:
        start = network.state_dict()
        averaged = {name: weights.clone() for name, weights in start.items()}
        for run in runs:
            if not (saved := work / f"encoder-{run.name}.pt").exists():
                torch.save(fine_tune(copy.deepcopy(network), data, run).state_dict(), saved)
            for name, weights in torch.load(saved).items():
                averaged[name] += run.share * (weights - start[name])
        network.load_state_dict(averaged)
    export(network, work, target)


def export(network: WhisperLayers, work: Path, target: Path) -> None:
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 101, 80), torch.ones(1, 101)),
        work / "encoder.onnx",
        input_names=["frames", "weights"],
        dynamic_axes={"frames": {1: "time"}, "weights": {1: "time"}},
        opset_version=20,
        dynamo=False,
    )
    folding = onnxruntime.SessionOptions()  # turns the reshaped kernels into plain weights
    folding.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    folding.optimized_model_filepath = str(work / "encoder.folded.onnx")
    onnxruntime.InferenceSession(work / "encoder.onnx", folding)
    # Seven-bit weights cannot overflow on processors without VNNI.
    quantize_dynamic(
        work / "encoder.folded.onnx",
        target,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
    )
