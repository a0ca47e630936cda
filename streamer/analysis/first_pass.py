"""Hearing a whole file for its voices, so that the real pass knows everyone from the start."""

import dataclasses
from collections import deque
from collections.abc import Iterable

from streamer.analysis.analyzer import Analyzer
from streamer.analysis.attribution import new_voices
from streamer.analysis.backlog import Pending
from streamer.analysis.engine import Engine
from streamer.analysis.settings import Settings
from streamer.audio.conditioning import Conditioner
from streamer.audio.files import AudioFile
from streamer.audio.inputs import RawInput
from streamer.audio.pieces import Lost, Trouble
from streamer.voice.speakers.turns import Voices
from streamer.voice.vad.segmenter import Step


class _SegmentingOnly(Analyzer):
    def _follow(self, heard: list[Iterable[Step]]) -> list[Pending]:
        for steps in heard:
            deque(steps, maxlen=0)
        return []


def find_voices(
    file: AudioFile | RawInput, engine: Engine, settings: Settings
) -> dict[int, Voices]:
    """Each channel's people, with the embeddings made: about 6 MB for an hour of speech."""
    channels = Conditioner(
        file.rate, file.channels, settings.channel, settings.split_channels
    ).channels
    voices = new_voices(engine, settings, channels)
    for each in voices.values():
        each.remembered = {}
    wordless = dataclasses.replace(settings, private=True, estimates=False, levels=False, alerts=())
    analyzer = _SegmentingOnly(
        file.rate, file.channels, engine=engine, settings=wordless, voices=voices
    )
    for piece in file.pieces():
        if isinstance(piece, Lost):
            analyzer.skip(*piece)
        elif not isinstance(piece, Trouble):
            analyzer.feed(piece)
    analyzer.flush()
    for each in voices.values():
        each.clusters.conclude()
    return voices
