"""Rules such as ``arousal > 0.6 for 10s``, and the observer that gives their `alert` events."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from streamer.errors import AffectError
from streamer.protocol.events import (
    Alert,
    Event,
    Level,
    SpeechStart,
    Utterance,
    UtteranceUpdate,
    speaker_of,
)

_MEASURES: dict[str, Callable[[Utterance], float | None]] = {
    "valence": lambda each: each.valence,
    "arousal": lambda each: each.arousal,
    "voice_valence": lambda each: each.voice.valence,
    "voice_arousal": lambda each: each.voice.arousal,
    "text_valence": lambda each: each.text_scores.valence if each.text_scores else None,
    "text_arousal": lambda each: each.text_scores.arousal if each.text_scores else None,
    "speaking_rate": lambda each: each.prosody.speaking_rate,
}
_SPELLINGS = {"rate": "speaking_rate", "speaking rate": "speaking_rate"}
_RULE = re.compile(
    r"(?:(?P<speaker>[^<>]+?)(?:\s*:\s*|\.|\s+))??(?P<measure>speaking rate|\w+)\s*"
    r"(?P<sign>[<>])(?P<equal>=?)\s*(?P<limit>[-+]?\d*[.,]?\d+)"
    r"(?:\s+for\s+(?P<length>\d*[.,]?\d+)\s*(?:s|secs?|seconds?|(?P<minutes>m|mins?|minutes?))?)?",
    re.IGNORECASE,
)
_LONGEST_RULE = 200
_MARGIN, _RATE_MARGIN = 0.1, 0.5  # by which a value must clear the limit to count against a rule
_ENDING_SECONDS = 2.0  # of such speech end an alert
_COUNTED_PAUSE, _ENDING_SILENCE = 1.0, 30.0


class Rule(NamedTuple):
    text: str
    speaker: str | None
    measure: str
    sign: int
    limit: float
    or_equal: bool
    seconds: float

    @classmethod
    def parse(cls, text: str) -> Self:
        text = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
        if len(text) > _LONGEST_RULE or not (parts := _RULE.fullmatch(text)):
            raise AffectError(
                f"'{text[:_LONGEST_RULE]}' is not an alert. Write one as "
                '"arousal > 0.6 for 10s", or "S1: speaking_rate < 2 for 30s".',
                "usage",
            )
        measure = _SPELLINGS.get(name := parts["measure"].lower(), name).removeprefix("p_")
        limit, length = (float((parts[k] or "0").replace(",", ".")) for k in ("limit", "length"))
        low, high = (0, 20) if measure == "speaking_rate" else (-int(measure in _MEASURES), 1)
        if not low <= limit <= high:
            raise AffectError(f"In '{text}', the limit must be from {low} to {high}.", "usage")
        sign, seconds = 1 if parts["sign"] == ">" else -1, length * (60 if parts["minutes"] else 1)
        return cls(text, parts["speaker"], measure, sign, limit, bool(parts["equal"]), seconds)

    def check(self, emotions: Sequence[str], people: Sequence[str] | None) -> None:
        """That it can ever hold. Without `people`, a speaker may have any name."""
        if self.measure not in (known := [*_MEASURES, *emotions]):
            raise AffectError(f"In '{self.text}', use one of: {', '.join(known)}.", "usage")
        if not self.speaker or people is None or re.fullmatch(r"[sS]\d+", self.speaker):
            return
        if not any(map(self.is_about, people)):
            names = ", ".join([*people, "S1", "S2"])
            raise AffectError(f"In '{self.text}', the speaker must be like {names}.", "usage")

    def is_about(self, speaker: str) -> bool:
        return not self.speaker or self.speaker.casefold() == speaker.casefold()

    def value(self, utterance: Utterance) -> float | None:
        if self.measure in _MEASURES:
            return _MEASURES[self.measure](utterance)
        return (utterance.emotions or {}).get(self.measure)

    def holds(self, value: float) -> bool:
        return self.sign * (value - self.limit) > 0 or (self.or_equal and value == self.limit)

    def clearly_fails(self, value: float) -> bool:
        margin = _RATE_MARGIN if self.measure == "speaking_rate" else _MARGIN
        is_chance = self.measure not in _MEASURES  # which cannot fall far below a low limit
        return self.sign * (self.limit - value) > min(margin, self.limit / 2 if is_chance else 1)


@dataclass
class _Run:
    """One speaker's utterances since a rule began to hold. `against` is of the latest that fail."""

    since: float
    end: float
    seconds: float = 0.0
    speech: float = 0.0
    total: float = 0.0
    against: float = 0.0
    is_active: bool = False

    @property
    def mean(self) -> float:
        return round(self.total / self.speech, 3)


class Alerts:
    """Rules are judged on each speaker's utterances, so a file gives the same alerts as live."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = list(dict.fromkeys(rules))
        self._runs: dict[tuple[Rule, str], _Run] = {}
        self._unscored: set[int] = set()

    def observe(self, event: Event) -> list[Event]:
        if isinstance(event, SpeechStart):
            self._unscored.add(event.id)
        if isinstance(event, Level) and not self._unscored:
            return self._expire(event.at)
        if not isinstance(event, Utterance) or isinstance(event, UtteranceUpdate):
            return []
        self._unscored.discard(event.id)
        events = self._expire(event.start)
        for rule in () if "background" in event.quality else self._rules:
            if rule.is_about(speaker_of(event)) and (value := rule.value(event)) is not None:
                events += self._judge((rule, speaker_of(event)), value, event.start, event.end)
        return events

    def finish(self, duration: float, reason: str) -> list[Event]:
        events = self._expire(duration)
        return events + [each for key in list(self._runs) for each in self._end(key, duration)]

    def _judge(self, key: tuple[Rule, str], value: float, start: float, end: float) -> list[Event]:
        rule, length = key[0], max(end - start, 1e-3)
        if key not in self._runs and not rule.holds(value):
            return []
        run = self._runs.setdefault(key, _Run(start, start))
        run.seconds += min(max(0, start - run.end), _COUNTED_PAUSE) + length
        run.end, run.against = end, run.against + length if rule.clearly_fails(value) else 0
        if run.against:
            return self._end(key, end) if run.against >= _ENDING_SECONDS else []
        run.speech, run.total = run.speech + length, run.total + value * length
        if not run.is_active and not rule.holds(run.mean):
            return self._end(key, end)
        if run.is_active or run.seconds < rule.seconds:
            return []
        run.is_active = True
        return [_alert(key, run, end, active=True)]

    def _expire(self, now: float) -> list[Event]:
        over = {key: run.end + _ENDING_SILENCE for key, run in self._runs.items()}
        return [each for key, at in over.items() if at < now for each in self._end(key, at)]

    def _end(self, key: tuple[Rule, str], at: float) -> list[Event]:
        run = self._runs.pop(key)
        return [_alert(key, run, at, active=False)] if run.is_active else []


def _alert(key: tuple[Rule, str], run: _Run, at: float, *, active: bool) -> Alert:
    rule, speaker = key
    return Alert(
        rule=rule.text,
        active=active,
        at=round(at, 3),
        since=run.since,
        speaker=speaker,
        value=run.mean,
    )
