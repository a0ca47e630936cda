"""Where the product's own files and the user's cache are."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parents[1]
# The wheel holds models/ and demos/ inside the package; a checkout holds them beside it.
_HOME = _PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent

MODELS = _HOME / "models"
DEMOS = _HOME / "demos"
WEB = _PACKAGE / "web"
VOICE_MODEL = MODELS / "voice"


def cache_folder() -> Path:
    """Downloads, cached features and the tokens of running servers."""
    named = os.environ.get("AFFECT_CACHE_DIR")
    return Path(named) if named else platformdirs.user_cache_path("affect-streamer")


def private_cache(name: str) -> Path:
    """A folder in the cache that only its owner can read."""
    folder = cache_folder() / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
