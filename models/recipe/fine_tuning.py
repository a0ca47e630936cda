"""Teaching the encoder what listeners hear, and to ignore the room and the microphone."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recipe import corpora
from recipe.scenes import Batch, Mix, Scenes
from recipe.training import DEVICE, autocast
from recipe.whisper_layers import POOLED_LAYERS, WhisperLayers, padded
from streamer.support.progress import track

_NARROW_STEADINESS = 25.0  # its views differ little, and should not differ at all


class Run(NamedTuple):
    """The loss of the labels weighs 1. `steadiness` is for a scene's views to come out alike."""

    batches: range
    learning_rate: float
    imitation: float = 0
    steadiness: float = 0
    mix: Mix = Mix()


class Teacher(NamedTuple):
    network: WhisperLayers
    layers: slice


class Heard(NamedTuple):
    """A row for each step of the network."""

    states: Tensor  # of some layers, side by side
    weights: Tensor
    clips: Tensor
    frames: Tensor  # where in its clip the step is

    def pooled(self) -> Tensor:
        shares = functional.one_hot(self.clips).T * self.weights
        return (shares / shares.sum(dim=1, keepdim=True)) @ self.states


def hear(network: WhisperLayers, clips: Tensor, layers: slice) -> Heard:
    """`clips` is shaped (clips, blocks, frames, 81)."""
    count, length = clips.shape[1:3]
    used = (clips[:, :, 0, -1] > 0).flatten().nonzero()[:, 0]
    blocks = clips.flatten(0, 1)[used].float()
    blocks = blocks[:, : int((blocks[..., -1] > 0).sum(dim=1).max())]
    with autocast():
        states = network.states(blocks[..., :-1], blocks[..., -1] > 0)[layers]
    weights = network.step_weights(blocks[..., -1])
    block, step = weights.nonzero().T
    return Heard(
        torch.cat([network.normalised(state.float()) for state in states], dim=1),
        weights[block, step],
        used[block] // count,
        used[block] % count * length + step * network.stride,
    )


def _standardised(rows: Tensor) -> Tensor:
    return (rows - rows.mean(dim=0)) * (rows.var(dim=0) + 1e-6).rsqrt()


class _Labels(nn.Module):
    """The listeners' votes, the acted emotion, and valence and arousal, where a clip has them.

    Each corpus has its own offsets, so nothing is gained by telling the corpora apart. The readers
    then only teach that ordinary voices all score alike.
    """

    def __init__(self, scenes: Scenes, width: int) -> None:
        super().__init__()
        acted = np.array([[item.emotion] for item in scenes.items]) == corpora.EMOTIONS
        varied = np.array([[not item.speaker.startswith("reader")] for item in scenes.items])
        acted = (0.9 * acted + 0.1 / 6) * acted.any(axis=1, keepdims=True) * varied
        votes = [np.zeros(6) if item.votes is None else item.votes for item in scenes.items]
        targets = np.hstack((votes, acted, [(i.valence, i.arousal) for i in scenes.items]))
        self.register_buffer("targets", torch.tensor(targets).float())
        self.register_buffer("corpus_of", torch.tensor(scenes.corpus_of))
        self.head = nn.Linear(width, targets.shape[1], bias=False)
        self.offsets = nn.Embedding(scenes.corpus_of.max() + 1, targets.shape[1])
        for part in (self.head, self.offsets):
            nn.init.zeros_(part.weight)

    def forward(self, pooled: Tensor, items: Tensor) -> Tensor:
        pooled, items = pooled[items >= 0], items[items >= 0]
        offsets = 30 * self.offsets(self.corpus_of[items])  # few weights, which must learn fast
        heard, meant, placed = (self.head(functional.dropout(pooled, 0.2)) + offsets).split(
            6, dim=1
        )
        votes, acted, places = self.targets[items].split(6, dim=1)
        return (
            functional.cross_entropy(heard, votes)
            + functional.cross_entropy(meant, acted)
            + 4 * functional.mse_loss(0.3 * placed, places)
        )


class _Imitation(nn.Module):
    """From any view, predict what a teacher makes of the clean speech: each step, and the mean."""

    def __init__(self, teacher: WhisperLayers, layers: slice, width: int) -> None:
        super().__init__()
        self._teach = lambda clean: hear(teacher, clean[:, None], layers)
        self._stride = teacher.stride
        wanted = teacher.width * len(teacher.layers[layers])
        self.to_steps, self.to_mean = nn.Linear(width, wanted), nn.Linear(width, wanted)
        for mapping in (self.to_steps, self.to_mean):
            mapping.weight.data = 0.5 * torch.eye(wanted, width)

    def forward(self, heard: Heard, pooled: Tensor, batch: Batch) -> Tensor:
        views, width = batch.leads.shape[1], self.to_mean.in_features
        with torch.no_grad():
            taught = self._teach(batch.clean)
            present = batch.clean[:, :: self._stride, -1] > 0
            steps = padded(_standardised(taught.states), present).transpose(1, 2)
            steps = functional.avg_pool1d(steps, 3, 1, 1).transpose(1, 2)
            at = heard.frames - batch.leads.flatten()[heard.clips]
            at = (at * batch.tempos.flatten()[heard.clips] / self._stride).round().long()
            inside = at.clamp(0, present.shape[1] - 1)
            scenes = heard.clips // views
            weights = heard.weights * (at == inside) * present[scenes, inside]
        with autocast():
            predicted = self.to_steps(_standardised(heard.states[:, -width:]))
        errors = (predicted.float() - steps[scenes, inside]).square().mean(dim=1)
        mean = _standardised(taught.pooled()).repeat_interleave(views, dim=0)
        return errors @ weights / weights.sum() + functional.mse_loss(self.to_mean(pooled), mean)


def fine_tune(network: WhisperLayers, scenes: Scenes, run: Run, teacher: Teacher) -> None:
    torch.manual_seed(run.batches.start)
    labels = _Labels(scenes, network.width * len(network.layers)).to(DEVICE)
    imitation = _Imitation(*teacher, network.width).to(DEVICE)
    optimizer = torch.optim.AdamW(
        [
            {"params": network.parameters(), "lr": run.learning_rate},
            {"params": [*labels.parameters(), *imitation.parameters()], "lr": 5e-4},
        ],
        betas=(0.9, 0.98),
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 30, 1 - step / len(run.batches))
    )
    for number in track(run.batches, len(run.batches), "Fine-tuning"):
        batch = Batch(*(part.to(DEVICE) for part in scenes.batch(number, run.mix)))
        heard, views = hear(network, batch.views.flatten(0, 1), slice(None)), batch.leads.shape[1]
        pooled = heard.pooled()
        output = _standardised(sum(pooled.split(network.width, dim=1)[-POOLED_LAYERS:]))
        loss = labels(_standardised(pooled), batch.items.repeat_interleave(views))
        unsteady = output.unflatten(0, (-1, views)).var(dim=1).mean(dim=1)
        loss += (unsteady * torch.where(batch.narrowed, _NARROW_STEADINESS, run.steadiness)).mean()
        if run.imitation:
            loss += run.imitation * imitation(heard, output, batch)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        schedule.step()
