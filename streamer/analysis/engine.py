"""The models, loaded once and shared between streams."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from streamer.scoring.model import Model
from streamer.scoring.profile import Profile
from streamer.scoring.scorer import Scorer
from streamer.support.locations import MODELS, VOICE_MODEL
from streamer.support.onnx import Network
from streamer.support.tables import Scale
from streamer.voice.features.encoder import Encoder
from streamer.words.choice import Asr, choose_words

if TYPE_CHECKING:
    from streamer.words.reader import WordReader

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
        profile: A file that ``affect calibrate`` wrote.
        asr: The recogniser. With ``"none"`` only the voice is scored.
        vosk_model: An unpacked Vosk model.
        lexicon: A table of words with their valence and arousal.
        lexicon_scale: The ends of its rating scale, such as ``"1:9"``.
        language: The language that is spoken.

    Raises:
        AffectError: If something that was asked for by name cannot be used.
    """

    def __init__(
        self,
        *,
        model: AnyPath | None = None,
        profile: AnyPath | None = None,
        asr: Asr = "none",
        vosk_model: AnyPath | None = None,
        lexicon: AnyPath | None = None,
        lexicon_scale: str | None = None,
        language: str = "en",
    ) -> None:
        self.model = load_model(model)
        self.scorer = Scorer(
            self.model, Profile.load(Path(profile), self.model) if profile else None
        )
        scale = Scale.parse(lexicon_scale) if lexicon_scale else None
        self.words = choose_words(asr, _path(vosk_model), _path(lexicon), language, scale)
        self.encoder = Encoder(self.model.encoder_path) if self.model.encoder_path else None
        self.vad = Network(MODELS / "vad/silero.onnx")

        self.names = {
            "voice": self.model.identity,
            "features": self.model.features.name,
            "vad": "silero 6.3",
        }
        if profile:
            self.names["profile"] = Path(profile).name
        if self.words.recognizer and (self.words.english or self.words.lexicon):
            self.names["text"] = "sentence 2" if self.words.english else "lexicon 1"

    @cached_property
    def reader(self) -> "WordReader":
        """The recogniser, loaded into this process."""
        from streamer.words.reader import WordReader

        return WordReader(self.words)
