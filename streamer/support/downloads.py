"""Other people's files: found in a folder, or fetched once with a checksum."""

import logging
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from streamer.errors import AffectError
from streamer.support.locations import cache_folder

log = logging.getLogger(__name__)


class Download(NamedTuple):
    title: str
    url: str
    sha256: str
    licence: str
    folder: str = ""

    @property
    def file_name(self) -> str:
        return f"{self.folder}{self.url.rsplit('/', 1)[1]}"

    @property
    def name(self) -> str:
        """Of the file, or of the folder that it unpacks to."""
        return self.file_name.removesuffix(".zip")


VOSK_ENGLISH = Download(
    "the English Vosk model",
    "https://alphacephei.com/vosk/models/vosk-model-small-en-us-0.15.zip",
    "30f26242c4eb449f948e42cb302dd7a686cb29a3423a8367f99ff41780942498",
    "Apache-2.0",
)
WARRINER = Download(
    "the Warriner word norms",
    "https://raw.githubusercontent.com/JULIELab/XANEW/"
    "87a6d970161accd70f8856ae3d8795d54c89938e/Ratings_Warriner_et_al.csv",
    "78ac8107c78e116bb96538fae4faa47281a155f5f8fe39f30bbc6ea3db05b446",
    "CC BY-NC-ND 3.0, not for commercial use",
)
_HUB = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
MOONSHINE = [
    Download(
        f"Moonshine's {part}",
        f"{_HUB}/onnx-community/moonshine-base-ONNX/resolve/"
        f"b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad/{path}",
        sha256,
        "MIT",
        "moonshine-base-ONNX/" + "onnx/" * path.startswith("onnx/"),
    )
    for part, path, sha256 in (
        (
            "encoder",
            "onnx/encoder_model_quantized.onnx",
            "1dd9ab0a7f987113d30affcba5a068d11c8f90fa0223caa3e491ade431ad9751",
        ),
        (
            "decoder",
            "onnx/decoder_model_merged_quantized.onnx",
            "cc9f3cd6698a369c6008b41aa60aa3fb3322e7f03c9bdf19d8e6b7200afca4f3",
        ),
        (
            "vocabulary",
            "tokenizer.json",
            "7b913404bdd039af4756783218af4440bc07fb7d6d8258d677e34f95b3ec416f",
        ),
    )
]
CAMPLUSPLUS = Download(
    "the CAM++ speaker model",
    f"{_HUB}/csukuangfj/speaker-embedding-models/resolve/0743f301363dec56491a490f6d6cbc9d67f9a3bf/"
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    "Apache-2.0",
)
# Seconds to connect, and between pieces. Mirrors of the hub can be slow to start a file.
_TIMEOUTS = 2, float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 15)


def _in_data_folder(name: str) -> Path | None:
    folder = os.environ.get("AFFECT_DATA_DIR")
    if not folder:
        return None
    home, _, rest = name.partition("/")
    if rest and Path(folder).name == home and (Path(folder) / rest).exists():
        return Path(folder) / rest
    return next(Path(folder).rglob(name), None)


def find(item: Download) -> Path | None:
    """In or below AFFECT_DATA_DIR first, then in the cache."""
    cached = cache_folder() / item.name
    return _in_data_folder(item.name) or (cached if cached.exists() else None)


def obtain(item: Download) -> Path:
    """Only a whole, checked file or folder ever appears in the cache."""
    if found := find(item):
        return found
    target = cache_folder() / item.name
    archive = _in_data_folder(item.file_name)
    if not archive and os.environ.get("AFFECT_OFFLINE"):
        raise _unavailable(item, "AFFECT_OFFLINE is set")
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder()) as name:
            staged = Path(name)
            archive = archive or _fetch(item, staged)
            if item.name != item.file_name:
                shutil.unpack_archive(archive, staged)
                _turn_dither_off(staged / item.name)
            if not target.exists():  # another process may have been quicker
                target.parent.mkdir(parents=True, exist_ok=True)
                (staged / item.name).rename(target)
    except OSError as error:
        raise _unavailable(item, str(error)) from error
    return target


def _unavailable(item: Download, cause: str) -> AffectError:
    return AffectError(
        f"Cannot get {item.title}: {cause}. Run `affect download` when online, "
        f"or put {item.name} in AFFECT_DATA_DIR.",
        "download_failed",
    )


def _fetch(item: Download, folder: Path) -> Path:
    import pooch
    import requests

    def announce(response: requests.Response, **_: object) -> None:
        if response.status_code == 200:
            log.warning("Downloading %s (licence: %s)", item.title, item.licence)

    (folder / item.folder).mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("ERROR")
    downloader = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(),
        chunk_size=1 << 16,
        timeout=_TIMEOUTS,
        hooks={"response": announce},
    )
    try:
        return Path(
            pooch.retrieve(item.url, item.sha256, item.file_name, folder, downloader=downloader)
        )
    except requests.HTTPError as error:
        raise _unavailable(item, f"the server answered {error.response.status_code}") from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise _unavailable(item, "the server cannot be reached") from error
    except requests.RequestException as error:
        raise _unavailable(item, "the download was cut short") from error
    except ValueError as error:
        raise _unavailable(item, "the file has the wrong checksum") from error


def _turn_dither_off(model: Path) -> None:
    """Vosk adds random noise to its input, so that the same audio gives different words."""
    with (model / "conf/mfcc.conf").open("a", encoding="ascii") as settings:
        settings.write("\n--dither=0\n")
