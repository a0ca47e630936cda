"""Measurements made every 10 ms: pitch, voice quality and spectral shape."""
