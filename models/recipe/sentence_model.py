"""models/sentence: RoBERTa learns EmoBank, and MiniLM learns from it on many more sentences."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from recipe.sentences import emobank, labelled_by_class, negations
from recipe.text_network import SentenceRegressor

TEACHER, STUDENT = "FacebookAI/roberta-base", "sentence-transformers/all-MiniLM-L12-v2"
_TAUGHT_SENTENCES = 48_000
_CLASS_SHARE = np.array(
    [0.25, 0.1]
)  # of the valence and arousal targets; the rest is the teacher's
_VOCABULARY = 16_000


def train(data: Path, work: Path) -> SentenceRegressor:
    torch.manual_seed(0)
    student = SentenceRegressor(STUDENT)
    if (work / "student.pt").exists():
        student.load_state_dict(torch.load(work / "student.pt"))
        return student
    rated = emobank(data, "train")
    teacher = SentenceRegressor(TEACHER)
    if (work / "teacher.pt").exists():
        teacher.load_state_dict(torch.load(work / "teacher.pt"))
    else:
        teacher.fit(rated, 2, 3e-5)
        torch.save(teacher.state_dict(), work / "teacher.pt")

    pool = labelled_by_class(data)
    pool = [
        pool[index] for index in np.random.default_rng(0).permutation(len(pool))[:_TAUGHT_SENTENCES]
    ]
    taught = [
        (text, _CLASS_SHARE * by_class + (1 - _CLASS_SHARE) * by_teacher)
        for (text, by_class), by_teacher in zip(
            pool, teacher.predict([text for text, _ in pool]), strict=True
        )
    ]
    student.fit(taught + rated, 1, 1.2e-4)
    student.fit(rated + negations(data) + taught[:4000], 2, 4e-5)
    torch.save(student.state_dict(), work / "student.pt")
    return student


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
    return spec | {"truncation": None, "padding": None}


def build(data: Path, work: Path, folder: Path) -> None:
    student = train(data, work).eval()
    folder.mkdir(exist_ok=True)
    spec = _shrink_vocabulary(
        student, [text for text, _ in emobank(data, "train") + labelled_by_class(data)]
    )
    (folder / "tokenizer.json").write_text(
        json.dumps(spec, separators=(",", ":")), encoding="utf-8"
    )
    student.body.set_attn_implementation("eager")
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
        block_size=128,
        accuracy_level=4,
        op_types_to_quantize=("MatMul", "Gather"),
    )
    quantizer.process()
    onnx.save(quantizer.model.model, folder / "sentence.onnx")
