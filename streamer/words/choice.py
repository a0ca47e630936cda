"""Choosing the recogniser and the lexicon from what was asked for and what can be had."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, TypeVar, get_args

from streamer.errors import AffectError
from streamer.support.downloads import MOONSHINE, VOSK_ENGLISH, WARRINER, obtain
from streamer.support.scales import Scales
from streamer.words.lexicon import Lexicon

Part = TypeVar("Part")
Asr = Literal["auto", "moonshine", "vosk", "sphinx", "none"]


@dataclass(frozen=True)
class WordChoice:
    """Small enough to hand to another process, which does the slow loading.

    `recognizer` gives the final words. Beside Moonshine, a `vosk_model` gives the running ones.
    `optional` names the parts that were not asked for by name.
    """

    recognizer: Literal["moonshine", "vosk", "sphinx"] | None = None
    vosk_model: Path | None = None
    moonshine_files: tuple[Path, ...] = ()
    lexicon: Lexicon | None = None
    english: bool = True
    missing: str | None = None
    optional: tuple[str, ...] = ()

    @property
    def recognizer_name(self) -> str | None:
        vosk = f"vosk ({self.vosk_model.name})" if self.vosk_model else None
        if self.hears_whole:
            return "moonshine (base)" + (f", running words by {vosk}" if vosk else "")
        return vosk or self.recognizer

    @property
    def hears_whole(self) -> bool:
        """Whether the final words come from a second pass over the closed utterance."""
        return self.recognizer == "moonshine"

    def listens_along(self, running_words: bool) -> bool:
        """Whether a recogniser wants the audio while it is spoken."""
        return not self.hears_whole or (running_words and self.vosk_model is not None)

    def after(self, failure: str) -> "WordChoice | None":
        """What goes on when a part will not load. None if that was asked for by name."""
        # Only Vosk is known to crash without a word.
        part = "Moonshine" if failure.startswith("Moonshine") or not self.vosk_model else "Vosk"
        if part not in self.optional:
            return None
        rest = (
            replace(self, vosk_model=None) if part == "Vosk" else replace(self, moonshine_files=())
        )
        best = _best(rest.moonshine_files, rest.vosk_model)
        return replace(
            rest,
            recognizer=best,
            missing=f"{failure} Going on with {_TITLES[best]}.",
            optional=tuple(each for each in self.optional if each != part),
        )


_TITLES = {"moonshine": "Moonshine", "vosk": "Vosk", "sphinx": "PocketSphinx"}


def _best(moonshine: tuple[Path, ...], vosk: Path | None) -> Literal["moonshine", "vosk", "sphinx"]:
    return "moonshine" if moonshine else "vosk" if vosk else "sphinx"


def base_language(language: str) -> str:
    return language.lower().replace("_", "-").split("-")[0]


def choose_lexicon(path: Path | None, language: str, scale: Scales | None = None) -> Lexicon:
    language = base_language(language)
    if path is None and language != "en":
        raise AffectError(
            f"Words in '{language}' need a lexicon of their own: give --lexicon.", "usage"
        )
    return Lexicon(path or obtain(WARRINER), language, scale)


def choose_words(
    asr: Asr = "auto",
    vosk_model: Path | None = None,
    lexicon: Path | None = None,
    language: str = "en",
    lexicon_scale: Scales | None = None,
    *,
    running_words: bool = True,
) -> WordChoice:
    """A part that was asked for by name must be there; any other is only reported as missing."""
    if asr not in get_args(Asr):
        raise AffectError(
            f"The recogniser is one of {', '.join(get_args(Asr))}, not '{asr}'.", "usage"
        )
    english = base_language(language) == "en"
    named = _vosk_folder(vosk_model, english) if vosk_model else None
    table = choose_lexicon(lexicon, language, lexicon_scale) if lexicon else None
    if asr == "none":
        return WordChoice(lexicon=table, english=english)
    if asr in ("sphinx", "moonshine") and not english:
        raise AffectError(f"{_TITLES[asr]} only knows English here. Give --vosk-model.", "usage")
    if asr == "auto" and not (english or named):
        note = f"No --vosk-model for '{language}': scoring the voice alone."
        return WordChoice(lexicon=table, english=False, missing=note)

    missing, optional = [], []

    def attempt(title: str, get: Callable[[], Part], *, needed: bool) -> Part | None:
        try:
            part = get()
        except AffectError:
            if needed:
                raise
            missing.append(title)
            return None
        optional.extend([title] * (not needed))
        return part

    moonshine = vosk = None
    if english and asr in ("auto", "moonshine"):
        moonshine = attempt(
            "Moonshine", lambda: tuple(map(obtain, MOONSHINE)), needed=asr != "auto"
        )
    if asr == "vosk" or (asr == "auto" and (running_words or not moonshine)):
        vosk = named or attempt("Vosk", lambda: _vosk_folder(None, english), needed=asr != "auto")
    if english and not table:
        norms = attempt("Warriner", lambda: obtain(WARRINER), needed=False)
        table = Lexicon(norms, "en", lexicon_scale) if norms else None
    best = _best(moonshine or (), vosk)
    return WordChoice(
        best, vosk, moonshine or (), table, english, _note(missing, best), tuple(optional)
    )


def _note(missing: list[str], recognizer: str) -> str | None:
    costs = {
        "Moonshine": f"Moonshine (using {_TITLES[recognizer]}, which mishears more)",
        "Vosk": "Vosk's English model"
        + " (words come when an utterance ends)" * (recognizer != "sphinx"),
        "Warriner": "the Warriner norms (words get no ratings of their own)",
    }
    return (
        f"Missing: {'; '.join(costs[part] for part in missing)}. Run `affect download`."
        if missing
        else None
    )


def _vosk_folder(named: Path | None, english: bool) -> Path:
    if not find_spec("vosk"):
        raise AffectError("Vosk is not installed on this system. Use --asr sphinx.", "bad_model")
    if named is None and not english:
        raise AffectError("Name a Vosk model for this language with --vosk-model.", "usage")
    folder = named or obtain(VOSK_ENGLISH)
    if not any((folder / name).is_file() for name in ("am/final.mdl", "final.mdl")):
        raise AffectError(
            f"{folder} is not a Vosk model. Name the unpacked folder that holds am/ and conf/.",
            "bad_model",
        )
    return folder.absolute()
