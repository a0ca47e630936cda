"""The event classes, under the name that programs import them by."""

from streamer.protocol.events import *  # noqa: F403
