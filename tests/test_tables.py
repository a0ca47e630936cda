"""Tables as people save them, and arbitrary damage to every file that we parse."""

import shutil
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies

from streamer import AffectError, load_session
from streamer.audio.clips import read_clip
from streamer.audio.files import AudioFile
from streamer.protocol import controls
from streamer.recording.exports import export
from streamer.scoring.model import Model
from streamer.server.query import StreamQuery, parse_query
from streamer.support.locations import MODELS
from streamer.support.tables import Scale
from streamer.training.manifest import read_manifest
from streamer.words.lexicon import Lexicon
from tests.test_recording import FIXTURE

CLEAN = "path,speaker,valence,emotion\nclips/é 1.wav,Ann,1.5,anger\nclips/b.wav,Bo,4.5,joy\n"


def manifest(folder, content, scale=None):
    (folder / "clips").mkdir(exist_ok=True)
    for name in ("é 1.wav", "b.wav"):
        (folder / "clips" / name).touch()
    (folder / "m.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_manifest(folder / "m.csv", scale)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("path,speaker,valence", " Path , SPEAKER,Valence").replace("anger", "Anger "),
        "My corpus\n\n" + CLEAN.replace("\nclips/b", "\n,,,\n\nclips/b"),
        CLEAN.replace("clips/", ".\\clips\\"),
        CLEAN.replace("clips/", "C:\\Users\\ann\\clips\\"),
        CLEAN.replace("é", "e\u0301").replace("1.5", '"1,5"'),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, content):
    corpus = manifest(tmp_path, content)
    assert [clip.path for clip in corpus.clips] == [
        tmp_path / "clips/é 1.wav",
        tmp_path / "clips/b.wav",
    ]
    assert corpus.speakers.tolist() == ["ann", "bo"]
    assert {name: values.tolist() for name, values in corpus.targets.items()} == {
        "valence": [-0.75, 0.75],
        "emotion": ["anger", "joy"],
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("4.5", "high"), "row 3: valence is 'high'"),
        (CLEAN.replace("1.5", "1,5"), "row 2: there are more cells"),
        (CLEAN + "c.wav,Bo,999,joy\n", "row 4: 999 is far beyond"),
        (CLEAN.replace("Bo", ""), "row 3: the speaker is empty"),
        (CLEAN.replace("Ann", '"Ann'), "row 2: a quotation mark"),
        (CLEAN.replace("emotion", "valence"), "appears twice"),
        (CLEAN.replace("path", "place"), "no header row"),
        (CLEAN.encode("cp1252"), "row 2: this is not UTF-8"),
    ],
)
def test_an_ambiguous_manifest_is_refused_with_the_row_and_the_cause(tmp_path, content, cause):
    with pytest.raises(AffectError, match=cause):
        manifest(tmp_path, content)


def test_ratings_may_be_on_any_scale(tmp_path):
    assert manifest(tmp_path, CLEAN, Scale(0, 6)).targets["valence"].tolist() == [-0.5, 0.5]
    assert manifest(tmp_path, CLEAN.replace("1.5", "-2.5").replace("4.5", "5")).targets[
        "valence"
    ].tolist() == [-0.5, 1]
    with pytest.raises(AffectError, match="row 3: valence lies outside"):
        manifest(tmp_path, CLEAN, Scale(1, 3))


def test_start_and_end_cut_the_right_samples(tmp_path, demo):
    soundfile.write(tmp_path / "long.flac", np.round(demo * 32768).astype(np.int16), 16000)
    with AudioFile(tmp_path / "long.flac") as file:
        assert (
            np.concatenate(list(file.blocks(start=20.5, end=22)))[:, 0].tolist()
            == demo[328_000:352_000].tolist()
        )
    assert len(read_clip(tmp_path / "long.flac", start=1, end=2.5)) == 24000


_TOKENS = [
    b"null",
    b"-1",
    b"1e999",
    b'"',
    b"[]",
    b"{}",
    b"\n",
    b",",
    b";",
    b"\0",
    b"\xff",
    b"9" * 30,
]
EDITS = strategies.lists(
    strategies.tuples(
        strategies.floats(0, 1),
        strategies.integers(0, 12),
        strategies.sampled_from(_TOKENS) | strategies.binary(max_size=4),
    ),
    min_size=1,
    max_size=4,
)


def damaged(data, edits, reach=None):
    for place, removed, inserted in edits:
        at = int(place * (reach or len(data)))
        data = data[:at] + inserted + data[at + removed :]
    return data


@given(EDITS)
def test_damaged_messages_and_tables_are_read_or_refused(tmp_path_factory, lexicon_file, edits):
    folder = tmp_path_factory.mktemp("fuzz")
    with suppress(AffectError):
        message = damaged(b'{"type": "marker", "label": "x", "ago": 1}', edits)
        assert isinstance(controls.parse(message, (controls.Mark,)), controls.Mark)
    with suppress(AffectError):
        assert parse_query(
            damaged(b"/stream?rate=8000&types=level", edits).decode("latin-1"), StreamQuery
        ).wanted
    with suppress(AffectError):
        assert not (
            np.abs(manifest(folder, damaged(CLEAN.encode(), edits)).targets.get("valence", 0)) > 1
        ).any()
    with suppress(AffectError):
        (folder / "norms.csv").write_bytes(damaged(lexicon_file.read_bytes(), edits))
        assert np.isfinite(Lexicon(folder / "norms.csv").statistics(["happy", "x"])).all()


@given(EDITS, strategies.sampled_from(["model.json", "weights.safetensors"]))
def test_a_damaged_model_loads_or_is_refused(tmp_path_factory, edits, name):
    folder = shutil.copytree(MODELS / "lexicon", tmp_path_factory.mktemp("fuzz") / "model")
    (folder / name).write_bytes(damaged((folder / name).read_bytes(), edits, 600))
    with suppress(AffectError):
        assert Model.load(folder).outputs(np.zeros((1, 8), np.float32))


@given(EDITS, strategies.sampled_from(["header.json", "events.jsonl"]))
def test_a_damaged_session_exports_or_is_refused(tmp_path_factory, edits, name):
    folder = shutil.copytree(
        FIXTURE, tmp_path_factory.mktemp("fuzz") / "s", ignore=shutil.ignore_patterns("*.wav")
    )
    (folder / name).write_bytes(damaged((folder / name).read_bytes(), edits))
    with suppress(AffectError):
        session = load_session(folder)
        assert len(session.events) >= len(load_session(FIXTURE).events) - 2 * len(edits)
        for kind in ("csv", "textgrid", "vtt", "audacity"):
            export(session, kind, folder / "out")
        export(session, "series", folder / "out", rate=1 / max(1, session.duration / 100))
