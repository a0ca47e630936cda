import pytest

from streamer import AffectError
from streamer.support.scales import parse_scales
from streamer.words.lexicon import Lexicon
from streamer.words.spelling import spoken_words


def test_the_lexicon_finds_lemmas_and_phrases_and_imputes_repeatably(lexicon_file):
    lexicon = Lexicon(lexicon_file)
    assert lexicon.rate(["wars", "ice", "cream", "null", "xyzzy"]) == [
        (-1, 1),
        (0.75, 0),
        (0.75, 0),
        (0, -1),
        None,
    ]
    assert lexicon.statistics(["happy", "sad"]) == [0, 1, -1, 1, 0, 0.5, -0.5, 0.5]
    assert lexicon.statistics(["xyzzy", "sad"]) == Lexicon(lexicon_file).statistics(
        ["xyzzy", "sad"]
    )
    assert lexicon.statistics(["xyzzy"]) != lexicon.statistics(["plugh"])


def test_the_warriner_and_glasgow_tables_are_read_as_they_are(data):
    for name in ("Ratings_Warriner_et_al.csv", "glasgow_norms.csv"):
        happy, murder, kind = Lexicon(data / "text" / name).rate(["happy", "murder", "kind"])
        assert min(happy[0], -murder[0], kind[0]) > 0.6


def test_words_that_differ_in_a_combining_mark_stay_apart(tmp_path):
    (tmp_path / "hi.csv").write_text("word,valence,arousal\nमौत,1,9\nमीत,9,5\n", encoding="utf-8")
    assert Lexicon(tmp_path / "hi.csv", "hi").rate(spoken_words("मौत, मीत।")) == [(-1, 1), (1, 0)]


def test_a_lexicon_whose_scale_is_unclear_is_refused(tmp_path):
    (tmp_path / "narrow.csv").write_text("word,valence,arousal\ngood,7,5\nbad,2,4\n")
    with pytest.raises(AffectError, match="--lexicon-scale 1:9"):
        Lexicon(tmp_path / "narrow.csv")
    assert Lexicon(tmp_path / "narrow.csv", scale=parse_scales("1:9")).rate(["good"]) == [(0.5, 0)]
