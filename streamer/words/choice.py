"""Choosing the recogniser and the lexicon from what was asked for and what can be had."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from streamer.errors import AffectError
from streamer.support.downloads import VOSK_ENGLISH, WARRINER, obtain
from streamer.support.tables import Scale
from streamer.words.lexicon import Lexicon

Asr = Literal["auto", "vosk", "sphinx", "none"]


@dataclass(frozen=True)
class WordChoice:
    """Small enough to hand to another process, which does the slow loading."""

    recognizer: Literal["vosk", "sphinx"] | None = None
    vosk_model: Path | None = None
    lexicon: Lexicon | None = None
    english: bool = True
    missing: str | None = None

    @property
    def recognizer_name(self) -> str | None:
        return f"vosk ({self.vosk_model.name})" if self.vosk_model else self.recognizer


def base_language(language: str) -> str:
    return language.lower().replace("_", "-").split("-")[0]


def choose_lexicon(path: Path | None, language: str, scale: Scale | None = None) -> Lexicon:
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
    lexicon_scale: Scale | None = None,
) -> WordChoice:
    """A part that was asked for by name must be there; any other is only reported as missing."""
    english = base_language(language) == "en"
    table = choose_lexicon(lexicon, language, lexicon_scale) if lexicon else None
    if asr == "none":
        return WordChoice(lexicon=table, english=english)
    if asr == "sphinx" and not english:
        raise AffectError("PocketSphinx only knows English here. Give --vosk-model.", "usage")

    missing = []
    folder = None
    if asr != "sphinx":
        try:
            folder = _vosk_folder(vosk_model, english)
        except AffectError:
            if asr == "vosk" or vosk_model:
                raise
            if not english:
                return WordChoice(
                    missing=f"No --vosk-model for '{language}': scoring the voice alone."
                )
            missing.append("Vosk's English model (using PocketSphinx, which mishears more)")
    if english and not table:
        try:
            table = choose_lexicon(None, language)
        except AffectError:
            missing.append("the Warriner norms (words get no ratings of their own)")
    note = f"Missing: {' and '.join(missing)}. Run `affect download`." if missing else None
    return WordChoice("vosk" if folder else "sphinx", folder, table, english, note)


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
