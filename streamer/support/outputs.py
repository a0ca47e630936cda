"""Writing a result so that a failure leaves what was there before."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamer.errors import AffectError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write, which takes the name `path` once the block succeeds."""
    if not path.parent.is_dir():
        raise AffectError(f"The folder {path.parent} does not exist. Make it first.")
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        yield path
        return
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".affect-") as folder:
        staged = Path(folder) / path.name
        staged.touch(0o600)  # results hold voices and words, so they start private
        yield staged
        staged.replace(path.resolve())


def owner_only(path: str, flags: int) -> int:
    """An `opener` whose new files only their owner can read."""
    return os.open(path, flags, 0o600)
