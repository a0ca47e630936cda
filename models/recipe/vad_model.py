"""models/vad/vad.onnx: Silero's 8 kHz network, fine-tuned for telephones and faint voices."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from recipe.training import checkpointed, from_package
from recipe.vad_scenes import VadScenes
from streamer.support.progress import track
from streamer.support.timebase import Floats
from streamer.voice.vad.detector import CONTEXT, STEP, AudibleWindows

_SCENES, _EPOCHS, _BATCH, _RATE = 9000, 5, 32, 4e-4
_TAKEN_FOR_SPEECH = -1.0  # log-odds; the clips hold nothing else, so doubt means a faint voice
_TUNED_SHARE = 0.8  # the rest stays Silero's, which has heard far more kinds of sound


class SileroNetwork(nn.Module):
    """Either of Silero's networks, on 16 kHz windows. The 8 kHz one reads the lower 65 bins."""

    def __init__(self, released: dict[str, Tensor], *, narrow: bool) -> None:
        super().__init__()
        prefix, bins = ("_model_8k.", 65) if narrow else ("_model.", 129)
        own = {
            name.removeprefix(prefix): v for name, v in released.items() if name.startswith(prefix)
        }
        basis = released["_model.stft.forward_basis_buffer"].reshape(2, 129, 256)[:, :bins]
        self.register_buffer("basis", basis.reshape(-1, 256).T * (0.5 if narrow else 1))
        shapes = (bins, 128, 1), (128, 64, 2), (64, 64, 2), (64, 128, 1)
        self.layers = nn.ModuleList(nn.Conv1d(a, b, 3, stride, 1) for a, b, stride in shapes)
        self.memory, self.output = nn.LSTM(128, 128), nn.Linear(128, 1)
        with torch.no_grad():
            for name, weights in self.named_parameters():
                part, *_, kind = name.split(".")
                source = {
                    "layers": f"encoder.{name.split('.')[1]}.reparam_conv.{kind}",
                    "memory": f"decoder.rnn.{kind.removesuffix('_l0')}",
                    "output": f"decoder.decoder.2.{kind}",
                }[part]
                weights.copy_(own[source].reshape(weights.shape))

    def spectra(self, windows: Tensor) -> Tensor:
        """(steps, bins, 4) magnitudes of the windows, which are mirrored at their end."""
        mirrored = torch.cat((windows, windows[:, -65:-1].flip(1)), 1)
        frames = torch.stack([mirrored[:, start : start + 256] for start in range(0, 512, 128)], 1)
        real, imaginary = (frames @ self.basis).chunk(2, dim=2)
        return torch.sqrt(real * real + imaginary * imaginary).transpose(1, 2)

    def log_odds(
        self, spectra: Tensor, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Of (steps, streams, bins, 4) spectra."""
        hidden = spectra.flatten(0, 1)
        for layer in self.layers:
            hidden = layer(hidden).relu()
        hidden, state = self.memory(hidden.reshape(-1, spectra.shape[1], 128), state)
        return self.output(hidden.relu())[..., 0], state

    def forward(self, windows: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        odds, (h, c) = self.log_odds(self.spectra(windows)[:, None], (h, c))
        return odds[:, 0].sigmoid(), h, c


def released_weights(work: Path) -> dict[str, Tensor]:
    return torch.jit.load(
        from_package("silero_vad==6.3", "silero_vad/data/silero_vad.jit", work)
    ).state_dict()


def _fine_tune(network: SileroNetwork, teachers: list[SileroNetwork], data: Path) -> None:
    def spectra_of(listener: SileroNetwork, samples: Floats) -> Tensor:
        return listener.spectra(torch.from_numpy(AudibleWindows().push(samples)[0]))

    def teach(clip: Floats) -> Floats:
        odds = [each.log_odds(spectra_of(each, clip)[:, None])[0][:, 0] for each in teachers]
        return (torch.maximum(*odds) > _TAKEN_FOR_SPEECH).float().numpy()

    with torch.no_grad():
        scenes = track(map(VadScenes(data, teach), range(_SCENES)), _SCENES, "Scenes")
        made = [(spectra_of(network, audio).half(), truth) for audio, truth in scenes]
    optimiser = torch.optim.Adam(network.parameters())
    order = np.random.default_rng(0).permutation(_EPOCHS * _SCENES) % _SCENES
    batches = np.array_split(order, len(order) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, len(batches), pct_start=0.1)
    for batch in track(batches, len(batches), "VAD"):
        odds = network.log_odds(torch.stack([made[k][0] for k in batch], 1).float())[0]
        truth = torch.from_numpy(np.stack([made[k][1] for k in batch], 1))
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(odds, truth).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()


def build(data: Path, work: Path, target: Path) -> None:
    released = released_weights(work)
    network, narrow, wide = (SileroNetwork(released, narrow=n) for n in (True, True, False))
    tuned = checkpointed(
        network, work / "vad.pt", lambda: _fine_tune(network, [narrow, wide], data)
    )
    for name, weights in narrow.state_dict().items():
        weights.lerp_(tuned[name], _TUNED_SHARE)
    torch.onnx.export(
        narrow.eval(),
        (torch.zeros(3, CONTEXT + STEP), torch.zeros(1, 1, 128), torch.zeros(1, 1, 128)),
        target,
        input_names=["input", "h", "c"],
        dynamic_axes={"input": {0: "steps"}},
        opset_version=20,
        dynamo=False,
    )
