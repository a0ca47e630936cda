"""Live sources: the microphone, its ring buffer, and telling when audio was lost."""
