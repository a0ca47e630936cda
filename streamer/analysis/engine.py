"""The models, loaded once and shared between streams."""

import copy
import dataclasses
import logging
from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path

from streamer.analysis.alerts import Rule
from streamer.analysis.settings import Settings
from streamer.errors import AffectError
from streamer.scoring.model import ENCODER_FILE, Model
from streamer.scoring.profile import Profile
from streamer.scoring.scorer import Scorer
from streamer.scoring.text import TextScorer
from streamer.support.locations import MODELS, VOICE_MODEL
from streamer.support.onnx import Network
from streamer.support.scales import parse_scales
from streamer.voice.features.encoder import Encoder
from streamer.voice.sounds import SoundDetector
from streamer.voice.speakers.embedding import SpeakerModel, best_available
from streamer.words.choice import Asr, WordChoice, choose_words
from streamer.words.transcriber import DirectTranscriber, Recognizers

log = logging.getLogger(__name__)

AnyPath = str | PathLike[str]


def _path(name: AnyPath | None) -> Path | None:
    return None if name is None else Path(name)


def load_model(name: AnyPath | None = None) -> Model:
    """A model folder, or the name of a model that ships with the product."""
    folder = _path(name) or VOICE_MODEL
    shipped = str(name) in ("voice", "hm") and not folder.exists()
    return Model.load(MODELS / folder if shipped else folder)


class Engine:
    """Loads what analysis needs. With a recogniser, the first use may download it.

    Args:
        model: A folder that ``affect train`` wrote, or ``"hm"`` for paper 1's features.
        profile: A file that ``affect calibrate`` wrote, or one for each person.
        speaker_model: An ONNX file in sherpa-onnx's form, or ``"bundled"``. By default CAM++ is
            downloaded when speakers are first told apart.
        asr: The recogniser. With ``"none"`` only the voice is scored, which is the default unless
            a `vosk_model` is named.
        vosk_model: An unpacked Vosk model.
        lexicon: A table of words with their valence and arousal.
        lexicon_scale: The ends of its rating scale, such as ``"1:9"``.
        language: The language that is spoken.
        running_words: Whether estimates should have words. Without them, `auto` needs no Vosk.

    Raises:
        AffectError: If something that was asked for by name cannot be used.
    """

    def __init__(
        self,
        *,
        model: AnyPath | None = None,
        profile: AnyPath | Sequence[AnyPath] | None = None,
        speaker_model: AnyPath | None = None,
        asr: Asr | None = None,
        vosk_model: AnyPath | None = None,
        lexicon: AnyPath | None = None,
        lexicon_scale: str | None = None,
        language: str = "en",
        running_words: bool = True,
    ) -> None:
        self.model = load_model(model)
        paths = [profile] if isinstance(profile, str | PathLike) else list(profile or ())
        self._profile = ", ".join(Path(path).name for path in paths)
        profiles = self.profiles = [Profile.load(Path(path), self.model) for path in paths]
        self.people = {each.name: each for each in profiles if each.name}
        unnamed = [each for each in profiles if not each.name]
        if len(unnamed) > 1 or len(self.people) + len(unnamed) < len(profiles):
            raise AffectError(
                "Several profiles need different names: use `affect calibrate --name`.",
                "usage",
            )
        self.scorer = Scorer(self.model, *unnamed)
        self._scorers = {name: Scorer(self.model, each) for name, each in self.people.items()}
        scale = parse_scales(lexicon_scale)
        self.words = choose_words(
            asr or ("auto" if vosk_model else "none"),
            _path(vosk_model),
            _path(lexicon),
            language,
            scale,
            running_words=running_words,
        )
        self.encoder = Encoder(self.model.encoder_path) if self.model.encoder_path else None
        self.vad = Network(MODELS / "vad/vad.onnx")
        self.sounds = SoundDetector()
        is_default = self.model.encoder_path == VOICE_MODEL / ENCODER_FILE
        self.sound_encoder = (
            self.encoder if self.encoder and is_default else Encoder(VOICE_MODEL / ENCODER_FILE)
        )
        self.bundled_speaker_model = SpeakerModel()
        self._speaker_model = self.bundled_speaker_model if speaker_model == "bundled" else None
        if speaker_model and not self._speaker_model:
            self._speaker_model = SpeakerModel(Path(speaker_model))
        self._recognizers: dict[bool, Recognizers] = {}
        self._text_scorers: dict[object, TextScorer] = {}

    def names(self, *, with_text: bool, with_speakers: bool) -> dict[str, str]:
        """The models in use, as `session.start` gives them."""
        names = {
            "voice": self.model.identity,
            "features": self.model.features.name,
            "vad": "silero 6.3, tuned 1",
        }
        if with_speakers:
            names["speakers"] = self.speaker_model().identity
        if self._profile:
            names["profile"] = self._profile
        if with_text and (self.words.english or self.words.lexicon):
            names["text"] = "sentence 2" if self.words.english else "lexicon 1"
        return names

    @property
    def text(self) -> TextScorer:
        lexicon, english = key = self.words.lexicon, self.words.english
        if key not in self._text_scorers:
            self._text_scorers[key] = TextScorer(lexicon, sentences=english)
        return self._text_scorers[key]

    def completed(self, settings: Settings) -> Settings:
        """Profiles of several people imply that their voices are told apart."""
        is_implied = settings.speakers is None and len(self.people) > 1
        return dataclasses.replace(settings, speakers="auto") if is_implied else settings

    def rules(self, settings: Settings, *, any_speaker: bool = False) -> list[Rule]:
        """The settings' alerts, unless one names something that these models never give."""
        rules, emotion = (
            list(map(Rule.parse, settings.alerts)),
            self.model.info.heads.get("emotion"),
        )
        for rule in rules:
            rule.check(
                emotion.labels if emotion else [], None if any_speaker else list(self.people)
            )
        return rules

    def with_words(self, words: WordChoice) -> "Engine":
        """The same voice models, with another recogniser or language."""
        other = copy.copy(self)
        other.words, other._recognizers = words, {}
        return other

    def scorer_for(self, speaker: str | None) -> Scorer:
        return self._scorers.get(speaker or "", self.scorer)

    def speaker_model(self, *, may_download: bool = True) -> SpeakerModel:
        """The first call decides which it is."""
        if not self._speaker_model:
            path = best_available(may_download=may_download)
            self._speaker_model = SpeakerModel(path) if path else self.bundled_speaker_model
            if may_download and not path:
                log.warning(
                    "Missing: CAM++ (voices are told apart less surely). Run `affect download`."
                )
        return self._speaker_model

    def load_text(self) -> None:
        """Now, and not in the middle of the first utterance."""
        _ = self.text

    def transcriber(self, *, running_words: bool) -> DirectTranscriber:
        """For one stream. The first call loads the recognisers into this process."""
        listens_along = self.words.listens_along(running_words)
        if listens_along not in self._recognizers:
            try:
                self._recognizers[listens_along] = Recognizers(self.words, listens_along)
            except AffectError as error:
                if not (lesser := self.words.after(str(error))):
                    raise
                self.words = lesser
                log.warning(lesser.missing)
                return self.transcriber(running_words=running_words)
        return DirectTranscriber(self._recognizers[listens_along], partials=running_words)


@cache
def default_engine() -> Engine:
    return Engine()
