"""Fine-tuning a transformer to give a sentence's valence and arousal."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from transformers import AutoModel, AutoTokenizer

from recipe.sentences import Rated
from recipe.training import DEVICE, autocast
from streamer.support.progress import track

QUANTISER_BLOCK = 128
_MAX_TOKENS = 64
_TARGET_SPREAD = 0.2


class _FourBits(nn.Module):
    """Rounds as onnxruntime will, so that training can make up for it."""

    def forward(self, weight: Tensor) -> Tensor:
        blocks = weight.detach().unflatten(1, (-1, QUANTISER_BLOCK))
        low, high = blocks.aminmax(dim=2, keepdim=True)
        step = (high - low).clamp(min=1e-9) / 15
        zero = (-low / step).round()
        rounded = ((blocks / step + zero).round().clamp(0, 15) - zero) * step
        return weight + (rounded - blocks).flatten(1)


class SentenceRegressor(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.body = AutoModel.from_pretrained(
            name,
            add_pooling_layer=False,
            attention_probs_dropout_prob=0.0,
            hidden_dropout_prob=0.0,
            attn_implementation="eager",
        )
        self.body.embeddings.requires_grad_(False)
        self.head = nn.Linear(self.body.config.hidden_size, 2)
        self.to(DEVICE)

    def forward(self, tokens: Tensor, present: Tensor | None = None) -> Tensor:
        hidden = self.body.embeddings(tokens)
        if present is None:
            return self.head(self.body.encoder(hidden)[0].mean(dim=1)) * _TARGET_SPREAD
        hidden = self.body.encoder(hidden, -1e4 * ~present[:, None, None])[0]
        hidden = hidden * present[..., None]
        return self.head(hidden.sum(dim=1) / present.sum(dim=1, keepdim=True)) * _TARGET_SPREAD

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, truncation=True, max_length=_MAX_TOKENS)["input_ids"]

    def _batches(
        self, tokens: list[list[int]], size: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, Tensor]]:
        """Rows of about equal length, so that there is little padding, and their outputs."""
        lengths = np.array([len(each) for each in tokens])
        order = np.argsort(lengths * rng.uniform(1, 1.5, len(tokens)))
        for first in size * rng.permutation(-(-len(order) // size)):
            rows = order[first : first + size]
            present = np.arange(lengths[rows].max()) < lengths[rows, None]
            padded = np.full(present.shape, self.tokenizer.pad_token_id)
            padded[present] = np.concatenate([tokens[row] for row in rows])
            with autocast():
                outputs = self(*(torch.from_numpy(each).to(DEVICE) for each in (padded, present)))
            yield rows, outputs.float()

    def fit(self, rated: Rated, epochs: int, size: int, learning_rate: float) -> None:
        rng, tokens = np.random.default_rng(0), self._tokens([t for t, _ in rated])
        targets = torch.tensor(np.array([target for _, target in rated])).float().to(DEVICE)
        steps = epochs * -(-len(rated) // size)
        optimizer = torch.optim.AdamW(self.train().parameters(), learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / 60, 1 - step / steps)
        )
        batches = (batch for _ in range(epochs) for batch in self._batches(tokens, size, rng))
        for rows, predicted in track(batches, steps, "Fine-tuning"):
            optimizer.zero_grad()
            ((predicted - targets[rows]) / _TARGET_SPREAD).square().mean().backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1)
            optimizer.step()
            schedule.step()

    def fit_rounded(self, rated: Rated, epochs: int, size: int, learning_rate: float) -> None:
        rounded = [each for each in self.modules() if isinstance(each, nn.Linear | nn.Embedding)]
        for module in rounded:
            parametrize.register_parametrization(module, "weight", _FourBits())
        self.fit(rated, epochs, size, learning_rate)
        for module in rounded:
            parametrize.remove_parametrizations(module, "weight", leave_parametrized=False)

    @torch.no_grad()
    def predict(self, texts: list[str]) -> np.ndarray:
        predicted, rng = np.zeros((len(texts), 2)), np.random.default_rng(0)
        for rows, outputs in self.eval()._batches(self._tokens(texts), 64, rng):
            predicted[rows] = outputs.cpu().numpy()
        return predicted
