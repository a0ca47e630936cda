"""Carrying a source through the analysis to its sinks."""
