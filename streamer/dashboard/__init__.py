"""The terminal dashboard. It knows only events, and gets them as a websocket client."""
