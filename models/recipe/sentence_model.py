"""models/sentence: RoBERTas learn EmoBank, and MiniLM learns from them on many more sentences."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from recipe.sentences import Rated, emobank, labelled_by_class, negations, recombined, spoken
from recipe.text_network import QUANTISER_BLOCK, SentenceRegressor
from recipe.training import checkpointed

STUDENT = "sentence-transformers/all-MiniLM-L12-v2"
_CLASS_SHARE = np.array([0.25, 0.1])  # of valence and arousal; the rest is the teacher's opinion
_VOCABULARY = 16_000


def _texts(rated: Rated) -> list[str]:
    return [text for text, _ in rated]


def _taught(teacher: SentenceRegressor, classed: Rated, others: list[str]) -> Rated:
    texts = _texts(classed) + others
    targets = teacher.bfloat16().predict(texts)
    opinions = targets[: len(classed)]
    opinions += _CLASS_SHARE * ([target for _, target in classed] - opinions)
    return list(zip(texts, targets, strict=True))


def _learn_broadly(student: SentenceRegressor, classed: Rated, data: Path, work: Path) -> None:
    """From the cheaper teacher, on many sentences."""
    rated, teacher = spoken(emobank(data, "train")), SentenceRegressor("FacebookAI/roberta-base")
    checkpointed(teacher, work / "teacher-base.pt", lambda: teacher.fit(rated, 2, 32, 3e-5))
    taught = _taught(teacher, classed[:48_000], [])
    student.fit(taught + rated, 1, 32, 1.2e-4)
    student.fit(rated + negations(data) + taught[:4000], 2, 32, 4e-5)


def _learn_finely(student: SentenceRegressor, classed: Rated, data: Path, work: Path) -> None:
    """From the better teacher, mostly in EmoBank's style, with the weights rounded."""
    written = emobank(data, "train") + emobank(data, "dev")
    rated, teacher = spoken(written), SentenceRegressor("FacebookAI/roberta-large")
    teacher.body.encoder.layer[:10].requires_grad_(False)
    checkpointed(
        teacher, work / "teacher-large.pt", lambda: teacher.fit(written + rated, 1, 32, 2.5e-5)
    )
    taught = _taught(teacher, classed[-7000:], recombined(_texts(rated), 11_000))
    student.fit_rounded(taught + rated + 2 * negations(data), 2, 64, 6e-5)


def _shrink_vocabulary(student: SentenceRegressor, texts: list[str]) -> dict:
    """Keep the commonest word pieces; rarer words are then spelt from smaller ones."""
    spec = json.loads(student.tokenizer.backend_tokenizer.to_str())
    counts = Counter(token for tokens in student.tokenizer(texts)["input_ids"] for token in tokens)
    special = {token["content"] for token in spec["added_tokens"]}
    usable = {
        piece: token
        for piece, token in spec["model"]["vocab"].items()
        if piece in special or (piece.isascii() and not piece.startswith("[unused"))
    }

    def rank(piece: str) -> tuple[bool, int, int]:
        essential = piece in special or len(piece.removeprefix("##")) == 1
        return not essential, -counts[usable[piece]], usable[piece]

    kept = sorted(sorted(usable, key=rank)[:_VOCABULARY], key=usable.get)
    embeddings = student.body.embeddings
    rows = embeddings.word_embeddings.weight[[usable[piece] for piece in kept]]
    embeddings.word_embeddings = torch.nn.Embedding.from_pretrained(rows)
    number = spec["model"]["vocab"] = {piece: index for index, piece in enumerate(kept)}
    for token in spec["added_tokens"]:
        token["id"] = number[token["content"]]
    for name, token in spec["post_processor"]["special_tokens"].items():
        token["ids"] = [number[name]]
    spec |= {"truncation": None, "padding": None}
    student.tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(spec)), pad_token="[PAD]"
    )
    return spec


def build(data: Path, work: Path, folder: Path) -> None:
    classed, student = spoken(labelled_by_class(data)), SentenceRegressor(STUDENT)
    classed = [classed[row] for row in np.random.default_rng(0).permutation(len(classed))]
    checkpointed(
        student, work / "student-1.pt", lambda: _learn_broadly(student, classed, data, work)
    )
    spec = _shrink_vocabulary(student, _texts(spoken(emobank(data, "train")) + classed))
    checkpointed(
        student, work / "student-2.pt", lambda: _learn_finely(student, classed, data, work)
    )
    student.cpu().eval()
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(
        json.dumps(spec, separators=(",", ":")), encoding="utf-8"
    )
    torch.onnx.export(
        student,
        (torch.ones((1, 8), dtype=torch.long),),
        work / "sentence.onnx",
        input_names=["tokens"],
        dynamic_axes={"tokens": {1: "length"}},
        opset_version=20,
        dynamo=False,
    )
    quantizer = MatMulNBitsQuantizer(
        onnx.load(work / "sentence.onnx"),
        block_size=QUANTISER_BLOCK,
        accuracy_level=4,
        op_types_to_quantize=("MatMul", "Gather"),
    )
    quantizer.process()
    onnx.save(quantizer.model.model, folder / "sentence.onnx")
