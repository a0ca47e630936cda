"""Fine-tuning a transformer to give a sentence's valence and arousal."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from recipe.sentences import Rated

_MAX_TOKENS = 64
_TARGET_SPREAD = 0.2


class SentenceRegressor(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.body = AutoModel.from_pretrained(
            name, add_pooling_layer=False, attention_probs_dropout_prob=0.0, hidden_dropout_prob=0.0
        )
        self.body.embeddings.requires_grad_(False)
        self.head = nn.Linear(self.body.config.hidden_size, 2)

    def forward(self, tokens: Tensor) -> Tensor:
        """Sentences of equal length, so that there is no padding to mask."""
        hidden = self.body.encoder(self.body.embeddings(tokens))[0]
        return self.head(hidden.mean(dim=1)) * _TARGET_SPREAD

    def batches(
        self, texts: list[str], rng: np.random.Generator
    ) -> Iterator[tuple[list[int], Tensor]]:
        tokens = self.tokenizer(texts, truncation=True, max_length=_MAX_TOKENS)["input_ids"]
        by_length: dict[int, list[int]] = {}
        for index in rng.permutation(len(texts)):
            by_length.setdefault(len(tokens[index]), []).append(index)
        groups = [
            group.tolist()
            for same in by_length.values()
            for group in np.array_split(same, -(-len(same) // 40))
        ]
        for position in rng.permutation(len(groups)):
            yield groups[position], torch.tensor([tokens[index] for index in groups[position]])

    def fit(self, rated: Rated, epochs: int, learning_rate: float) -> None:
        rng = np.random.default_rng(0)
        texts = [text for text, _ in rated]
        targets = torch.tensor(np.array([target for _, target in rated]), dtype=torch.float32)
        batches = [batch for _ in range(epochs) for batch in self.batches(texts, rng)]
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(trained, learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / 50, 1 - step / len(batches))
        )
        for rows, tokens in batches:
            with torch.autocast("cpu", torch.bfloat16):
                predicted = self(tokens)
            loss = (predicted.float() - targets[rows]).square().sum()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()

    @torch.no_grad()
    def predict(self, texts: list[str]) -> np.ndarray:
        predicted = np.zeros((len(texts), 2))
        with torch.autocast("cpu", torch.bfloat16):
            for rows, tokens in self.batches(texts, np.random.default_rng(0)):
                predicted[rows] = self(tokens).float().numpy()
        return predicted
