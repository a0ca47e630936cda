"""A small manifest to start from."""

from streamer.training.manifest import read_manifest

CLEAN = "path,speaker,valence,emotion\nclips/é 1.wav,Ann,1.5,anger\nclips/b.wav,Bo,4.5,joy\n"


def manifest(folder, content, scale=None):
    (folder / "clips").mkdir(exist_ok=True)
    for name in ("é 1.wav", "b.wav"):
        (folder / "clips" / name).touch()
    (folder / "m.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_manifest(folder / "m.csv", scale)
