"""Choosing the recogniser and the lexicon from what was asked for and what can be had."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

from streamer.errors import AffectError
from streamer.support.downloads import VOSK_ENGLISH, WARRINER, obtain
from streamer.support.scales import Scales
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
    vosk_is_optional: bool = False

    @property
    def hears_whole(self) -> bool:
        """Whether the final words come from a second pass over the closed utterance."""
        return False

    def listens_along(self, running_words: bool) -> bool:
        """Whether a recogniser wants the audio while it is spoken."""
        return True

    def without_vosk(self) -> "WordChoice | None":
        """What goes on if Vosk's model will not load. None if it was asked for by name."""
        if not (self.vosk_model and self.vosk_is_optional):
            return None
        note = f"Vosk cannot load {self.vosk_model}, so PocketSphinx is used, which mishears more."
        return replace(self, recognizer="sphinx", vosk_model=None, missing=note)

    @property
    def recognizer_name(self) -> str | None:
        return f"vosk ({self.vosk_model.name})" if self.vosk_model else self.recognizer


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
) -> WordChoice:
    """A part that was asked for by name must be there; any other is only reported as missing."""
    if asr not in get_args(Asr):
        raise AffectError(
            f"The recogniser is one of {', '.join(get_args(Asr))}, not '{asr}'.", "usage"
        )
    english = base_language(language) == "en"
    if vosk_model:
        _vosk_folder(vosk_model, english)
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
            table = choose_lexicon(None, language, lexicon_scale)
        except AffectError:
            missing.append("the Warriner norms (words get no ratings of their own)")
    note = f"Missing: {' and '.join(missing)}. Run `affect download`." if missing else None
    return WordChoice(
        "vosk" if folder else "sphinx",
        folder,
        table,
        english,
        note,
        asr == "auto" and not vosk_model,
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
