"""Transcripts that users give."""

import json

import pytest

from streamer import AffectError, Analyzer, Settings
from tests.rigs import finals, pcm, receive_until

BITTER = "I hate you, you stupid idiot!"


def test_a_transcript_revises_an_utterance_that_has_gone_out(speech):
    analyzer = Analyzer(settings=Settings(estimates=False))
    first, _ = [e for e in analyzer.feed(speech) if e.type == "utterance"]
    (update,) = analyzer.transcript(BITTER, id=first.id)
    assert (update.type, update.text, update.voice) == ("utterance.update", BITTER, first.voice)
    assert (update.valence < -0.5, update.emotion) == (True, "anger")
    assert (update.words[0].start, update.words[-1].end) == (first.start, first.end)
    assert analyzer.end()[-1].utterances == 2


def test_a_transcript_that_comes_in_time_goes_out_with_the_utterance(speech, moonshine):
    analyzer = Analyzer(engine=moonshine)
    analyzer.feed(speech[:40000])
    assert analyzer.transcript("So happy", words=[{"word": "happy", "start": 1.5, "end": 2}]) == []
    (spoken,) = analyzer.flush()
    assert (spoken.type, spoken.text) == ("utterance", "So happy")
    assert [(word.start, word.valence) for word in spoken.words] == [(1.5, 1)]


def test_a_transcript_of_nothing_or_in_private_is_refused(speech):
    private = Analyzer(settings=Settings(private=True))
    private.feed(speech)
    for analyzer in (Analyzer(), private):
        with pytest.raises(AffectError):
            analyzer.transcript(BITTER)


def test_a_stream_takes_transcripts(server, speech):
    with server.open("/stream") as stream:
        stream.send(pcm(speech))
        for number in (7, 0):
            stream.send(json.dumps({"type": "transcript", "id": number, "text": BITTER}))
        events = receive_until(stream, "utterance.update")
    assert events[-2]["code"] == "bad_message"
    assert [each["text"] for each in finals(events)] == [BITTER, None]
