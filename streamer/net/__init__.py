"""The websocket server and its Python client."""
