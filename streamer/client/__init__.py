"""The Python client of the websocket."""
