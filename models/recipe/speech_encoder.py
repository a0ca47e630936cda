"""models/voice/encoder.onnx: Whisper's first layers, pruned and fine-tuned.

EmoDB and EmoTale stay out, so that cross-validation on them is of speakers never heard.
"""

import copy
from pathlib import Path

import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor

from recipe.fine_tuning import Run, Teacher, fine_tune
from recipe.scenes import Mix, Scenes
from recipe.training import DEVICE, checkpointed
from recipe.whisper_layers import POOLED_LAYERS, WhisperLayers

SOURCE = "openai/whisper-small"
# The heads and neurons that each layer keeps, of 12 and 3,072.
SIZES = (8, 768), (8, 768), (10, 1024), (12, 1280), (10, 1024)
STRIDE = 3
FIRST_RUN = Run(range(1000, 1450), 1.5e-4, imitation=3, steadiness=0.5)
# Their weights are averaged. The second imitates the first run's network, and not Whisper.
LATER_RUNS = (
    Run(range(2000, 2600), 1.3e-4, imitation=3, steadiness=1),
    Run(range(3000, 3700), 1.3e-4, imitation=4, steadiness=1.5),
)


def _averaged(start: WhisperLayers, *runs: tuple[float, dict[str, Tensor]]) -> WhisperLayers:
    """Each run has its share, and the weights that they began with get the rest."""
    network = copy.deepcopy(start)
    for name, weights in network.state_dict().items():
        weights += sum(share * (run[name] - weights) for share, run in runs)
    return network


def build(data: Path, work: Path, target: Path) -> None:
    """Runs are short: longer ones fit CREMA-D's twelve sentences, and do worse on other corpora."""
    scenes = Scenes(data)

    def tuned(network: WhisperLayers, run: Run, teacher: Teacher) -> dict[str, Tensor]:
        saved = work / f"encoder-{run.batches.start}.pt"
        return checkpointed(network, saved, lambda: fine_tune(network, scenes, run, teacher))

    whisper = Teacher(WhisperLayers(SOURCE, len(SIZES)).to(DEVICE), slice(-POOLED_LAYERS, None))
    network = whisper.network.at(STRIDE)
    blocks = torch.cat([scenes.batch(n, Mix()).views.flatten(0, 2) for n in range(6)]).to(DEVICE)
    blocks = blocks[blocks[:, 0, -1] > 0].float()
    network.prune(SIZES, blocks[..., :-1], blocks[..., -1] > 0)
    tuned(network, FIRST_RUN, whisper)

    # Imitating the clean speech keeps steadiness from flattening what it has learnt.
    teachers = whisper, Teacher(network.at(2), slice(-1, None))
    runs = zip(LATER_RUNS, teachers, strict=True)
    network = _averaged(network, *((0.45, tuned(network.at(STRIDE), *run)) for run in runs))
    export(network.cpu(), work, target)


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
