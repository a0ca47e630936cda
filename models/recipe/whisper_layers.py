"""The first layers of Whisper's encoder, for blocks of speech of a few seconds.

In training, blocks differ in length. `present` then marks the real steps, and only those are kept,
as rows without a batch axis. The exported network gets one block at a time.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperModel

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

    def keep_neurons(self, count: int, activity: Tensor) -> None:
        """Drop those that matter least, and let the rest make up for them by least squares."""
        mean, spread = activity.mean(0), activity.T.cov().double()
        kept = (spread.diagonal().sqrt() * self.narrow.weight.norm(dim=0)).topk(count).indices
        inner = spread[kept][:, kept]
        ridge = 0.05 * inner.diagonal().mean() * torch.eye(count).to(inner)
        others = self.narrow.weight.double().index_fill(1, kept, 0)
        weight = self.narrow.weight[:, kept]
        weight = weight + torch.linalg.solve(inner + ridge, spread[kept] @ others.T).T.float()
        self.narrow = _linear(weight, self.narrow(mean) - weight @ mean[kept])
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
        return (self.step_weights(weights)[:, None] @ self.normalised(self.states(frames)[-1]))[
            :, 0
        ]

    @torch.no_grad()
    def prune(self, count: int, frames: Tensor, present: Tensor) -> None:
        """Keep `count` neurons in each layer. A third of those in the first layers never fire."""
        seen: list[Tensor] = []
        for layer in self.layers:
            layer.narrow.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
        self.states(frames, present)
        for layer, activity in zip(self.layers, tuple(seen), strict=True):
            layer.keep_neurons(count, activity)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    linear = nn.Linear(*weight.T.shape, device="meta")
    linear.weight, linear.bias = (nn.Parameter(each.detach().clone()) for each in (weight, bias))
    return linear


def _taps(frames: Tensor, stride: int) -> Tensor:
    """For a convolution as a matrix product, which onnxruntime runs much faster in 8 bits."""
    wide = functional.pad(frames, (0, 0, 1, 1))
    return torch.cat((wide[:, :-2:stride], wide[:, 1:-1:stride], wide[:, 2::stride]), dim=2)
