import functools

from msgspec.structs import asdict, replace

from streamer import load_session
from streamer.dashboard import panels, plots
from streamer.dashboard.state import State
from streamer.protocol import events
from tests.rigs import FIXTURE

SESSION = load_session(FIXTURE)
START, SPOKEN = SESSION.events[0], SESSION.utterances[0]


def after(*happenings):
    return functools.reduce(State.after, happenings, State())


def test_a_later_version_of_an_utterance_takes_the_place_of_the_earlier():
    fields = {name: value for name, value in asdict(SPOKEN).items() if name != "seq"}
    state = after(START, events.Estimate(**fields | {"valence": 0.9}), SPOKEN)
    assert list(state.utterances.values()) == [state.latest] == [SPOKEN]


def test_a_pause_is_not_lost_audio():
    gaps = [events.Gap(code=code, message="", start=1, end=3) for code in ("paused", "overrun")]
    assert after(START, *gaps).lost == 2


def test_other_streams_are_ignored_until_the_watched_one_ends():
    other = replace(START, session="other", source="elsewhere")
    assert not after(START, other, replace(SPOKEN, session="other")).utterances
    state = after(*SESSION.events, other)
    assert (state.header, state.ended, state.utterances) == (other, False, {})


def test_levels_move_the_clock_without_a_redraw():
    level = events.Level(at=7, channel=0, level_db=-30, pitch_hz=None, speech=False)
    assert (after(START, level).now, after(START, level).version) == (7, after(START).version)


def test_memory_is_bounded():
    state = after(START, *(replace(SPOKEN, id=number) for number in range(1000)))
    assert sorted(state.utterances) == list(range(800, 1000))


def test_each_speaker_gets_a_name_a_colour_and_a_trace():
    turns = [
        replace(SPOKEN, id=number, speaker=name, start=4 * number, end=4 * number + 3)
        for number, name in enumerate(("Ann", "Bo"))
    ]
    state = after(START, *turns)
    assert "Bo" in panels.utterance_line(state, turns[1]).plain
    trace = plots.timeline("valence", state, 70, 7)
    assert {"━", "═"} <= set(trace.plain)
    assert {"cyan", "magenta"} <= {span.style for span in trace.spans}
