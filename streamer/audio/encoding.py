"""Writing 16 kHz mono audio files."""

from collections.abc import Iterable
from pathlib import Path

import av

from streamer.errors import AffectError
from streamer.support.outputs import replacing
from streamer.support.timebase import RATE, Floats

_CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".opus": "libopus", ".ogg": "libopus"}


def write_audio(path: Path, blocks: Iterable[Floats], bit_rate: int = 24_000) -> None:
    """`bit_rate` is for Opus, which is set to encode fast."""
    if not (codec := _CODECS.get(path.suffix.lower())):
        raise AffectError(f"{path}: The name must end in one of {', '.join(_CODECS)}.", "usage")
    with replacing(path) as staged, av.open(str(staged.absolute()), "w") as container:
        options = {"b": str(bit_rate), "compression_level": "1"} if codec == "libopus" else {}
        stream = container.add_stream(codec, RATE, options, layout="mono")
        assert isinstance(stream, av.AudioStream)
        for block in blocks:
            if len(block):
                frame = av.AudioFrame.from_ndarray(block[None], "flt", "mono")
                frame.sample_rate = RATE
                container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
