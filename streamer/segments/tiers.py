"""Praat's TextGrids and ELAN's files, where each speaker has a tier."""

import bisect
import re
from collections.abc import Callable
from pathlib import Path

from streamer.errors import AffectError
from streamer.segments.spans import Span
from streamer.support.tables import read_text

# Tiers that describe the speech again, and names that stand for no speaker.
_LAYER = re.compile(
    r"(.*[-_ @])?(words?|phones?|phonemes?|syllables?|affect|emotions?|notes?|comments?"
    r"|gloss|translation)(-.*|[_ @].*)?",
    re.IGNORECASE,
)
_UNNAMED = re.compile(
    r"(utterances?|silences|default|transcript(ion)?|sentences?|speech|text|segments?|ort"
    r"|phrases?|turns?|tier ?\d*|)(-(?P<speaker>.+))?",
    re.IGNORECASE,
)
_SILENCE = frozenset(("silent", "silence", "sil", "sp", "<sil>", "<p:>", "#"))
_NO_WORDS = frozenset(("", "speech", "sounding"))
_NUMBER = r"(-?\d[\d.e+-]*)"
_INTERVAL = re.compile(rf'{_NUMBER} *\n\s*(?:xmax *= *)?{_NUMBER} *\n\s*(?:text *= *)?"')


def _places(path: Path, text: str) -> Callable[[int], str]:
    ends = [found.start() for found in re.finditer("\n", text)]
    return lambda offset: f"{path}, line {bisect.bisect_left(ends, offset) + 1}"


def _is_layer(name: str) -> bool:
    return bool(_LAYER.fullmatch(name)) and not name.startswith("utterances-")


def _spoken(tiers: dict[str, list[Span]]) -> list[Span]:
    """Of the tiers that are speakers. A span that a later tier repeats only describes it."""
    filled = {name: spans for name, spans in tiers.items() if spans}
    chosen = [name for name in filled if not _is_layer(name)] or list(filled)[:1]
    speakers = {
        name: unnamed["speaker"] if (unnamed := _UNNAMED.fullmatch(name)) else name
        for name in chosen
    }
    # Our export of split channels numbers its tiers from 0.
    are_channels = "utterances-0" in tiers
    found: dict[tuple[float, float, str | None], Span] = {}
    for name, speaker in speakers.items():
        channel = int(speaker) if are_channels and speaker and speaker.isdecimal() else None
        speaker = None if _is_layer(name) else speaker if channel is None else f"S{channel + 1}"
        for span in filled[name]:
            if (text := " ".join((span.text or "").split())).lower() not in _SILENCE:
                words = None if text in _NO_WORDS else text
                own = span._replace(text=words, speaker=speaker, channel=channel)
                found.setdefault((span.start, span.end, speaker), own)
    return list(found.values())


def read_textgrid(path: Path) -> list[Span]:
    from praatio.utilities import errors, textgrid_io

    text = read_text(path)
    try:
        if "ooTextFile" not in text[:100] or "TextGrid" not in text[:100] or "\n! " in text[:400]:
            raise ValueError("no header")
        grid = textgrid_io.parseTextgridStr(text, includeEmptyIntervals=False)
        offsets = {(float(m[1]), float(m[2])): m.start() for m in [*_INTERVAL.finditer(text)][::-1]}
        place, tiers, markers = _places(path, text), dict[str, list[Span]](), []
        for tier in grid["tiers"]:
            for *times, label in tier["entries"]:
                start, end = float(times[0]), float(times[-1])
                span = Span(start, end, label, place=place(offsets.get((start, end), 0)))
                if len(times) == 2:
                    tiers.setdefault(tier["name"].strip(), []).append(span)
                elif tier["name"] == "markers":
                    markers.append(span._replace(place=f"{path}, the tier markers"))
    except (ValueError, LookupError, AttributeError, errors.PraatioException) as error:
        raise AffectError(
            f"{path}: this is not a whole TextGrid. In Praat, use 'Save as text file'.",
            "bad_segments",
        ) from error
    return _spoken(tiers) + markers


def read_elan(path: Path) -> list[Span]:
    """A span without words of its own takes those of the first tier that refers to it."""
    from pympi import Eaf

    text = read_text(path)
    try:
        document = Eaf(str(path), suppress_version_warning=True)
    except Exception as error:  # pympi raises nothing narrower
        raise AffectError(
            f"{path}: this is not a whole ELAN file. Save it again in ELAN.", "bad_segments"
        ) from error
    offsets = {m[1]: m.start() for m in re.finditer(r'\bANNOTATION_ID="([^"]*)"', text)}
    place, referred, tiers = _places(path, text), dict[str, str](), dict[str, list[Span]]()
    for name, (_, references, _, _) in document.tiers.items():
        for parent, words, *_ in () if _is_layer(name) else references.values():
            referred.setdefault(parent, words)
    for name, (aligned, _, attributes, _) in document.tiers.items():
        if attributes.get("PARENT_REF"):
            continue
        title = name if _is_layer(name) else attributes.get("PARTICIPANT") or name
        for key, (first, last, words, _) in aligned.items():
            start, end = document.timeslots.get(first), document.timeslots.get(last)
            span = Span(0, 0, words or referred.get(key), place=place(offsets.get(key, 0)))
            if start is None or end is None:
                raise span.fault("this annotation has no time. Align it in ELAN.")
            tiers.setdefault(title, []).append(span._replace(start=start / 1000, end=end / 1000))
    return _spoken(tiers)
