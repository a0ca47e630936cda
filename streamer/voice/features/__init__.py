"""Per-utterance feature vectors, pooled from the frames and the speech encoder."""
