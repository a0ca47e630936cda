"""With `affect monitor` or `affect demo` running: python demos/client.py"""

import streamer
from streamer.events import Utterance

with streamer.connect() as client:  # finds the local server and its token
    for event in client:
        if isinstance(event, Utterance) and event.words_status != "pending":
            print(event.valence, event.arousal, event.emotion, event.text, flush=True)
