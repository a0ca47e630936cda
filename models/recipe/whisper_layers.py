"""The first layers of Whisper's encoder, with weighted pooling of each layer's output."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperModel

from streamer.features.encoder import BLOCK
from streamer.timebase import HOP


class WhisperLayers(nn.Module):
    """`stride` is in 10 ms frames. Whisper's own is 2; 4 halves the cost."""

    def __init__(self, name: str, layers: int, stride: int) -> None:
        super().__init__()
        source = WhisperModel.from_pretrained(name).encoder
        self.stride = stride
        self.first, self.second = source.conv1, source.conv2
        self.layers = source.layers[:layers]
        positions = source.embed_positions.weight[: BLOCK // HOP // 2 : stride // 2]
        self.positions = nn.Parameter(positions.clone(), requires_grad=False)

    def states(self, frames: Tensor) -> list[Tensor]:
        """Each layer's normalised output, from (batch, frames, 80) log-mel input."""
        hidden = _convolve(_convolve(frames, self.first, 1), self.second, self.stride)
        hidden = hidden + self.positions[: hidden.shape[1]]
        states = []
        for layer in self.layers:
            hidden = hidden + _attend(layer.self_attn, layer.self_attn_layer_norm(hidden))
            hidden = hidden + layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(hidden))))
            states.append(functional.layer_norm(hidden, self.positions.shape[1:]))
        return states

    def pool(self, state: Tensor, weights: Tensor) -> Tensor:
        """The mean over time, with a weight for each 10 ms frame."""
        steps = state.shape[1]
        weights = functional.pad(weights, (0, self.stride))[:, : steps * self.stride]
        return (weights.reshape(-1, 1, steps, self.stride).sum(dim=3) @ state)[:, 0]

    def forward(self, frames: Tensor, weights: Tensor) -> Tensor:
        return self.pool(self.states(frames)[-1], weights)


def _convolve(frames: Tensor, convolution: nn.Conv1d, stride: int) -> Tensor:
    """As a matrix product, which onnxruntime runs in 8 bits much faster than a convolution."""
    padded = functional.pad(frames, (0, 0, 1, 1))
    taps = torch.cat((padded[:, :-2:stride], padded[:, 1:-1:stride], padded[:, 2::stride]), dim=2)
    kernel = convolution.weight.permute(0, 2, 1).flatten(1)
    return functional.gelu(functional.linear(taps, kernel, convolution.bias))


def _attend(attention: nn.Module, hidden: Tensor) -> Tensor:
    query, key, value = (
        project(hidden).unflatten(2, (attention.num_heads, 64)).transpose(1, 2)
        for project in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    mixed = (query @ key.transpose(2, 3) / 8).softmax(dim=3) @ value
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))
