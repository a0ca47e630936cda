"""Measuring a voice: frames, speech detection and feature sets."""
