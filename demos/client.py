"""With `affect monitor` or `affect demo` running: python demos/client.py"""

import streamer

with streamer.connect() as client:  # finds the local server and its token
    for event in client:
        if event.type == "utterance":
            print(event.valence, event.arousal, event.emotion, event.text, flush=True)
