import json
import shutil

import pytest

from streamer import load_session
from tests.rigs import FIXTURE, json_lines

HOSTILE = '=1+1 "é" <b>&</b> --> </script><img src=x onerror=alert(1)>\n\tend'


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """The fixture, with awkward text as its first transcript and its marker."""
    folder = shutil.copytree(FIXTURE, tmp_path_factory.mktemp("session") / "copy")
    events = json_lines((folder / "events.jsonl").read_text(encoding="utf-8"))
    for event in events:
        if event["type"] == "marker":
            event["label"] = HOSTILE
        elif "text" in event and event["id"] == 0:
            event["text"] = HOSTILE
    (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    return load_session(folder)
