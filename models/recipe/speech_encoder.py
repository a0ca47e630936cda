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
from recipe.scenes import Scenes
from recipe.training import DEVICE, checkpointed
from recipe.whisper_layers import WhisperLayers

SOURCE, LAYERS, NEURONS = "openai/whisper-small", 4, 1536
STRIDE = 3  # hears more than 4, at which most training is done since it costs less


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

    whisper = Teacher(WhisperLayers(SOURCE, 7).to(DEVICE), slice(4, 7, 2))
    network = WhisperLayers(SOURCE, LAYERS).to(DEVICE)
    network = _averaged(
        network,
        (0.4, tuned(network.at(4), Run(range(2000, 2460), 1e-4), whisper)),
        (0.4, tuned(network.at(4), Run(range(3000, 3460), 1.5e-4, 3), whisper)),
    )
    network = _averaged(
        network, (0.7, tuned(network.at(4), Run(range(4000, 4370), 1.2e-4, 3), whisper))
    ).at(4)

    blocks = torch.cat([scenes[number].views.flatten(0, 2) for number in range(6)])
    network.prune(NEURONS, blocks[..., :-1].float().to(DEVICE), (blocks[..., -1] > 0).to(DEVICE))
    checkpointed(network, work / "encoder-pruned.pt", lambda: None)  # later runs need this order

    # Imitating itself on the clean speech keeps steadiness from flattening what it has learnt.
    coarse, fine = (Teacher(network.at(stride), slice(-1, None)) for stride in (4, 2))
    network = _averaged(
        network,
        (0.4, tuned(network.at(4), Run(range(900, 1380), 1.3e-4, 4, 1), coarse)),
        (0.4, tuned(network.at(3), Run(range(1380, 1680), 1.3e-4, 4, 0.5), fine)),
    )
    export(network.at(STRIDE).cpu(), work, target)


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
