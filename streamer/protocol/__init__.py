"""The events and controls of protocol 1, and their schema."""
