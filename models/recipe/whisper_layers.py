"""The first layers of Whisper's encoder, for blocks of speech of a few seconds.

In training, blocks differ in length. `present` then marks the real steps, and only those are kept,
as rows without a batch axis. The exported network gets one block at a time.
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperModel

from recipe.training import autocast

POOLED_LAYERS = 2  # the fourth tells more of arousal, and the fifth of some voices' valence
_HEAD_WIDTH = 64
_MOST_FRAMES = 400


def padded(rows: Tensor, present: Tensor) -> Tensor:
    """Back to (blocks, steps, width), with zeros where nothing is present."""
    return rows.new_zeros(*present.shape, rows.shape[1]).index_put((present,), rows)


class Layer(nn.Module):
    def __init__(self, source: nn.Module) -> None:
        super().__init__()
        attention = source.self_attn
        query, key, value = attention.q_proj, attention.k_proj, attention.v_proj
        self.attention_norm, self.norm = source.self_attn_layer_norm, source.final_layer_norm
        self.into_heads = _linear(
            torch.cat((query.weight, key.weight, value.weight)),
            torch.cat((query.bias, torch.zeros_like(query.bias), value.bias)),
        )
        self.from_heads, self.widen, self.narrow = attention.out_proj, source.fc1, source.fc2

    def forward(self, hidden: Tensor, present: Tensor | None) -> Tensor:
        heads = self.into_heads(self.attention_norm(hidden))
        if present is None:
            mixed = self._attend(heads, 0)
        else:
            mixed = self._attend(padded(heads, present), -1e4 * ~present[:, None, None])[present]
        hidden = hidden + self.from_heads(mixed)
        return hidden + self.narrow(functional.gelu(self.widen(self.norm(hidden))))

    def _attend(self, heads: Tensor, bias: Tensor | int) -> Tensor:
        count = self.from_heads.in_features // _HEAD_WIDTH
        query, key, value = heads.unflatten(2, (-1, _HEAD_WIDTH)).transpose(1, 2).split(count, 1)
        shares = (query @ key.transpose(2, 3) / _HEAD_WIDTH**0.5 + bias).softmax(dim=3)
        return (shares @ value).transpose(1, 2).flatten(2)

    def keep_heads(self, count: int, activity: Tensor) -> None:
        kept, self.from_heads = _pruned(self.from_heads, activity, count, _HEAD_WIDTH)
        rows = torch.cat([kept + part * activity.shape[1] for part in range(3)])
        self.into_heads = _linear(self.into_heads.weight[rows], self.into_heads.bias[rows])

    def keep_neurons(self, count: int, activity: Tensor) -> None:
        kept, self.narrow = _pruned(self.narrow, activity, count, 1)
        self.widen = _linear(self.widen.weight[kept], self.widen.bias[kept])


class WhisperLayers(nn.Module):
    """`stride` is in 10 ms frames. Whisper's own is 2; the same weights work at 3 and 4."""

    def __init__(self, name: str, layers: int) -> None:
        super().__init__()
        source = WhisperModel.from_pretrained(name).encoder
        self.stride, self.width = 2, source.conv1.out_channels
        self.first, self.second = (
            _linear(each.weight.permute(0, 2, 1).flatten(1), each.bias)
            for each in (source.conv1, source.conv2)
        )
        self.layers = nn.ModuleList(map(Layer, source.layers[:layers]))
        frames, table = torch.arange(_MOST_FRAMES), source.embed_positions.weight.detach()
        self.register_buffer(
            "positions", (table[frames // 2] + table[(frames + 1) // 2]) / 2, False
        )

    def at(self, stride: int) -> "WhisperLayers":
        other = copy.deepcopy(self)
        other.stride = stride
        return other

    def states(self, frames: Tensor, present: Tensor | None = None) -> list[Tensor]:
        """Each layer's output, from (blocks, frames, 80) log-mel input."""
        hidden = functional.gelu(self.first(_taps(frames, 1)))
        hidden = _taps(hidden if present is None else hidden * present[..., None], self.stride)
        positions = self.positions[None, : frames.shape[1] : self.stride]
        if present is not None:
            present = present[:, :: self.stride]
            hidden, positions = hidden[present], positions.expand(len(present), -1, -1)[present]
        hidden = functional.gelu(self.second(hidden)) + positions
        return [hidden := layer(hidden, present) for layer in self.layers]

    def normalised(self, state: Tensor) -> Tensor:
        return functional.layer_norm(state, (self.width,))

    def step_weights(self, weights: Tensor) -> Tensor:
        """From a weight for each 10 ms frame to one for each step of the layers."""
        steps = (weights.shape[1] + self.stride - 1) // self.stride
        whole = functional.pad(weights, (0, self.stride))[:, : steps * self.stride]
        return whole.reshape(-1, steps, self.stride).sum(dim=2)

    def forward(self, frames: Tensor, weights: Tensor) -> Tensor:
        states = sum(map(self.normalised, self.states(frames)[-POOLED_LAYERS:]))
        return (self.step_weights(weights)[:, None] @ states)[:, 0]

    @torch.no_grad()
    def prune(self, sizes: Sequence[tuple[int, int]], frames: Tensor, present: Tensor) -> None:
        """Keep so many heads and neurons in each layer. A third of the first neurons never fire."""

        def activity(linear: nn.Linear) -> Tensor:
            seen: list[Tensor] = []
            with linear.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs)):
                self.states(frames, present)
            return seen[0].float()

        for layer, (heads, neurons) in zip(self.layers, sizes, strict=True):
            with autocast():
                mixed, fired = activity(layer.from_heads), activity(layer.narrow)
            layer.keep_heads(heads, mixed)
            layer.keep_neurons(neurons, fired)


def _pruned(
    linear: nn.Linear, activity: Tensor, count: int, group: int
) -> tuple[Tensor, nn.Linear]:
    """The inputs that matter most, in `count` groups, and a map from them by least squares."""
    mean, spread = activity.mean(0), activity.T.cov().double()
    worth = (spread.diagonal() * linear.weight.square().sum(dim=0)).reshape(-1, group).sum(dim=1)
    kept = (
        group * worth.topk(count).indices[:, None] + torch.arange(group).to(worth.device)
    ).ravel()
    inner = spread[kept][:, kept]
    ridge = 0.05 * inner.diagonal().mean() * torch.eye(len(kept)).to(inner)
    others = linear.weight.double().index_fill(1, kept, 0)
    made_up = torch.linalg.solve(inner + ridge, spread[kept] @ others.T).T.float()
    weight = linear.weight[:, kept] + made_up
    return kept, _linear(weight, linear(mean) - weight @ mean[kept])


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    linear = nn.Linear(*weight.T.shape, device="meta")
    linear.weight, linear.bias = (nn.Parameter(each.detach().clone()) for each in (weight, bias))
    return linear


def _taps(frames: Tensor, stride: int) -> Tensor:
    """For a convolution as a matrix product, which onnxruntime runs much faster in 8 bits."""
    wide = functional.pad(frames, (0, 0, 1, 1))
    return torch.cat((wide[:, :-2:stride], wide[:, 1:-1:stride], wide[:, 2::stride]), dim=2)
