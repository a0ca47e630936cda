"""The core, which does no I/O: samples in, events out."""
