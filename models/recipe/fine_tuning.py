"""Teaching the encoder what listeners hear, and to ignore the room and the microphone."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recipe import corpora
from recipe.scenes import Batch, Scenes
from recipe.training import DEVICE, autocast
from recipe.whisper_layers import WhisperLayers, padded
from streamer.support.progress import track


class Run(NamedTuple):
    """The loss of the labels weighs 1. `steadiness` is for a scene's views to come out alike."""

    batches: range
    learning_rate: float
    imitation: float = 0
    steadiness: float = 0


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
    """The listeners' votes, the acted emotion, and valence and arousal, all at once."""

    def __init__(self, items: list[corpora.Item], width: int) -> None:
        super().__init__()
        acted = np.array([[item.emotion] for item in items]) == corpora.EMOTIONS
        votes, places = [item.votes for item in items], [(i.valence, i.arousal) for i in items]
        targets = np.hstack((votes, 0.9 * acted + 0.1 / 6, places))
        self.register_buffer("targets", torch.tensor(targets).float())
        self.head = nn.Linear(width, targets.shape[1])
        nn.init.zeros_(self.head.weight)

    def forward(self, pooled: Tensor, items: Tensor) -> Tensor:
        known = items >= 0
        heard, meant, placed = self.head(functional.dropout(pooled[known], 0.2)).split(6, dim=1)
        votes, acted, places = self.targets[items[known]].split(6, dim=1)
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
            at = ((heard.frames - batch.leads.flatten()[heard.clips]) / self._stride).round().long()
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
    labels = _Labels(scenes.items, network.width * len(network.layers)).to(DEVICE)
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
        batch = Batch(*(part.to(DEVICE) for part in scenes[number]))
        heard, views = hear(network, batch.views.flatten(0, 1), slice(None)), batch.leads.shape[1]
        pooled = _standardised(heard.pooled())
        last = pooled[:, -network.width :]
        loss = labels(pooled, batch.items.repeat_interleave(views))
        loss += run.steadiness * last.unflatten(0, (-1, views)).var(dim=1).mean()
        if run.imitation:
            loss += run.imitation * imitation(heard, last, batch)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        schedule.step()
