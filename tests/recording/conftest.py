import pytest

from streamer import load_session
from tests.rigs import FIXTURE, HOSTILE, changed_session, json_lines


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """The fixture, with awkward text as its first transcript and its marker."""
    events = json_lines((FIXTURE / "events.jsonl").read_text(encoding="utf-8"))
    for event in events:
        if event["type"] == "marker":
            event["label"] = HOSTILE
        elif "text" in event and event["id"] == 0:
            event["text"] = HOSTILE
    return load_session(changed_session(tmp_path_factory.mktemp("session") / "copy", events))
