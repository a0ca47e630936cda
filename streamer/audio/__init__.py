"""Decoding files and pipes, and bringing their sound to 16 kHz."""
