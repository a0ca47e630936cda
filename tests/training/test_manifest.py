"""Tables as people save them."""

import pandas as pd
import pytest

from streamer import AffectError, load_session
from streamer.recording.exports import export_all
from streamer.support.scales import parse_scales
from streamer.training.manifest import read_manifest
from tests.rigs import FIXTURE
from tests.training.manifests import CLEAN, manifest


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
    assert manifest(tmp_path, CLEAN, parse_scales("0:6")).targets["valence"].tolist() == [-0.5, 0.5]
    assert manifest(tmp_path, CLEAN.replace("1.5", "-5").replace("4.5", "5")).targets[
        "valence"
    ].tolist() == [-1, 1]
    with pytest.raises(AffectError, match="row 3: valence lies outside"):
        manifest(tmp_path, CLEAN, parse_scales("1:3"))


@pytest.mark.parametrize("mean", ["valence_mean", "Valence_Avg", "mean valence", "valence (mean)"])
def test_a_mean_is_the_rating_and_statistics_are_not_raters(tmp_path, mean):
    others = "valence_stdev,valence_certainty,valence_low,valence_high,valence_pred"
    corpus = manifest(
        tmp_path, f"path,{mean},{others}\na.wav,1,0.2,80,0.5,1.5,0\nb.wav,5,0.9,9,4,6,1\n"
    )
    assert corpus.targets["valence"].tolist() == [-1, 1]
    assert (
        f"Valence is the column {mean.lower()}. Not used: {others.replace(',', ', ')}."
        in corpus.notes
    )


def test_raters_are_averaged_and_named(tmp_path):
    corpus = manifest(tmp_path, "path,valence_ann,valence2,valence_sd\na.wav,1,2,0.7\nb.wav,5,,0\n")
    assert corpus.targets["valence"].tolist() == [-0.75, 1]
    assert "the mean of the raters valence_ann, valence2. Not used: valence_sd." in corpus.notes[1]


def test_an_exported_table_gives_the_users_ratings_and_never_our_own(tmp_path):
    export_all([load_session(FIXTURE)], "csv", path := tmp_path / "all.csv", folder=tmp_path)
    with pytest.raises(AffectError, match="own scores"):
        read_manifest(path)
    table = pd.read_csv(path)
    table.loc[:1, "valence_ann"] = 1, 9
    table.to_csv(path, index=False)
    corpus = read_manifest(path)
    assert {name: list(each) for name, each in corpus.targets.items()} == {"valence": [-1, 1]}
    assert corpus.clips[0].path.samefile(FIXTURE / "audio.wav")
