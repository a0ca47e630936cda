"""Telling voices apart: embeddings, clusters of them, and where the speaker changes."""
