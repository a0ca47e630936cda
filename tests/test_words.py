import json
import signal

import msgspec
import numpy as np
import psutil
import pytest

from benchmarks.common import utterances
from streamer import Analyzer, Engine, Settings
from streamer.audio.conditioning import OffsetFilter
from streamer.protocol.events import TextScores, VoiceScores, Word
from streamer.scoring.fusion import fuse, trust
from streamer.words import process
from streamer.words.lexicon import Lexicon
from tests.rigs import affect, analyzed, finals, json_lines, of_type, pcm, wait_until


@pytest.fixture(scope="module")
def sphinx(lexicon_file):
    return Engine(asr="sphinx", lexicon=lexicon_file)


def test_our_vosk_words_and_times_are_those_of_vosk_itself(korean_model, speech):
    import vosk

    ours = utterances(speech, Engine(asr="vosk", vosk_model=korean_model, language="ko"))
    model, heard = vosk.Model(str(korean_model)), OffsetFilter().push(speech)
    recognizer, fed = vosk.KaldiRecognizer(model, 16000), 0
    recognizer.SetWords(True)
    assert sum(len(utterance.words) for utterance in ours) > 3
    for utterance in ours:
        # Events give whole milliseconds, which are whole samples too.
        audio = pcm(heard[round(utterance.start * 16000) : round(utterance.end * 16000)])
        blocks = [audio[start : start + 3200] for start in range(0, len(audio), 3200)]
        results = [recognizer.Result() for block in blocks if recognizer.AcceptWaveform(block)]
        theirs = [
            word
            for result in [*results, recognizer.FinalResult()]
            for word in json.loads(result).get("result", [])
        ]
        assert [word.word for word in utterance.words] == [word["word"] for word in theirs]
        times = np.array([[word.start, word.end] for word in utterance.words])
        times += fed - utterance.start
        fed += len(audio) / 32000
        assert times.ravel() == pytest.approx(
            [word[end] for word in theirs for end in ("start", "end")], abs=0.001
        )
        assert utterance.text_scores is None  # another language, with no lexicon of its own


def test_auto_falls_back_to_sphinx_and_says_so_in_one_line(speech_file):
    done = affect("analyze", speech_file)
    (line,) = done.stderr.splitlines()
    assert "PocketSphinx" in line
    assert "Warriner" in line
    events = json_lines(done.stdout)
    assert (events[0]["recognizer"], events[0]["lexicon"]) == ("sphinx", None)
    assert "station" in finals(events)[1]["text"]


def test_another_language_is_scored_on_the_voice_alone(speech_file):
    events = json_lines(affect("analyze", speech_file, "--language", "da").stdout)
    assert [each["words_status"] for each in finals(events)] == ["none", "none"]


def test_glad_and_bitter_words_in_one_voice_differ_in_valence(demo, sphinx):
    found = utterances(demo, sphinx)
    glad, bitter, plain = found[2], found[5], found[1]
    assert glad.valence - glad.voice.valence > 0.1
    assert bitter.valence - bitter.voice.valence < -0.1
    assert glad.valence - bitter.valence > 0.3
    assert glad.emotions["happiness"] > glad.emotions["anger"]
    assert bitter.emotions["happiness"] < bitter.emotions["anger"]
    assert plain.valence == plain.voice.valence
    assert next(word.valence for word in glad.words if word.word == "happy") == 1
    assert all(u.start <= word.start < word.end <= u.end for u in found for word in u.words)


def test_words_do_not_depend_on_earlier_streams(speech, sphinx):
    first = utterances(speech, sphinx)
    utterances(speech[::-1] * 0.1, sphinx)
    assert [each.words for each in utterances(speech, sphinx)] == [each.words for each in first]


def test_neutral_or_unsure_words_leave_the_voice_as_it_is():
    voice = VoiceScores(valence=0.6, arousal=-0.4)
    assert fuse(voice, TextScores(valence=0.05, arousal=-0.1, weight=1)) == voice
    assert fuse(voice, TextScores(valence=-0.9, arousal=0.9, weight=0)) == voice
    fused = fuse(voice, TextScores(valence=-0.6, arousal=0.6, weight=1))
    assert voice.valence - fused.valence == pytest.approx(
        4 * (fused.arousal - voice.arousal), abs=0.005
    )
    sure, unsure = (Word(word="x", start=0, end=1, confidence=value) for value in (1, 0.4))
    assert trust([sure] * 5) > trust([sure]) > trust([unsure] * 5) > trust([])


def test_text_understands_negation_and_answers_every_line():
    lines = "Not too bad.\ni am not happy\n\nI am happy!\n안녕하세요 여러분\n"
    not_bad, not_happy, empty, happy, korean = json_lines(affect("text", input=lines).stdout)
    assert not_bad["valence"] >= 0
    assert not_happy["valence"] < -0.15
    assert happy["valence"] > 0.3
    assert empty["valence"] is korean["valence"] is None


def test_text_in_another_language_uses_its_own_lexicon(tmp_path):
    table = tmp_path / "de.csv"
    table.write_text(
        "Word;Valence;Arousal\nglücklich;8,5;6\nKatastrophe;1,2;8\nTisch;5;2\n", encoding="utf-8"
    )
    done = affect("text", "--language", "de", "--lexicon", table, input="Glücklich\nKatastrophen\n")
    glad, war = json_lines(done.stdout)
    assert glad["valence"] > 0 > war["valence"]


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


def test_private_events_hold_no_words(speech_file, lexicon_file):
    events = analyzed(speech_file, "--asr", "sphinx", "--lexicon", lexicon_file, "--private")
    assert [(e["text"], e["words"], e["words_status"]) for e in finals(events)] == [
        (None, None, "private")
    ] * 2


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["crash", "hang"])
def test_a_failing_recogniser_costs_only_the_words(speech, sphinx, monkeypatch, blow):
    def hear(*pieces):
        events = [event for piece in pieces for event in analyzer.feed(piece)]
        wait_until(lambda: events.extend(analyzer.poll()) or not analyzer.awaiting_words)
        return msgspec.to_builtins(events)

    recognizer = process.RecognizerProcess(sphinx.words)
    try:
        analyzer = Analyzer(
            engine=sphinx, settings=Settings(estimates=False), transcriber=recognizer.transcriber()
        )
        late = hear(*np.array_split(speech, 77))
        assert {each["words_status"] for each in of_type(late, "utterance")} == {"pending"}
        assert [each["text"] for each in finals(late)] == [
            each.text for each in utterances(speech, sphinx)
        ]

        monkeypatch.setattr(process, "STALL_SECONDS", 3)
        psutil.Process(recognizer._process.pid).send_signal(blow)
        events = hear(speech)
        failed, recovered = finals(events)
        assert (failed["words_status"], failed["valence"]) == ("failed", failed["voice"]["valence"])
        assert of_type(events, "warning")[0]["code"] == "recognizer_failed"
        assert "station" in recovered["text"]
    finally:
        recognizer.close()
