from tests.rigs import (
    FIXTURE,
    affect,
    finals,
    json_lines,
    receive_until,
    recorded_events,
    running,
)


def test_a_replay_gives_the_recorded_events():
    done = affect("replay", FIXTURE, "--speed", 100, "--json", "--port", 0)
    assert json_lines(done.stdout) == recorded_events(FIXTURE)


def test_a_replay_can_be_paused_moved_and_sped_up_over_the_websocket():
    with running("replay", FIXTURE, "--speed", 0.1) as replay, replay.open() as viewer:
        viewer.send('{"type": "pause"}')
        receive_until(viewer, lambda events: events[-1].get("paused"))
        viewer.send('{"type": "seek", "to": 5}')
        events = receive_until(viewer, lambda events: events[-1].get("at") == 5)
        assert [each["id"] for each in finals(events)] == [0]
        viewer.send('{"type": "speed", "factor": 50}')
        viewer.send('{"type": "resume"}')
        assert finals(receive_until(viewer, "session.end"))
