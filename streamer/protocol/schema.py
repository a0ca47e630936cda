"""The JSON Schema of the events: ``python -m streamer.protocol.schema``."""

import json
from typing import Any

import msgspec

from streamer.protocol.events import PROTOCOL, AnyEvent


def schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"affect-streamer events, protocol {PROTOCOL}",
        **json.loads(json.dumps(msgspec.json.schema(AnyEvent))),
    }


if __name__ == "__main__":
    print(json.dumps(schema(), indent=1))
