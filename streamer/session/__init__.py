"""Live sessions, their recordings, and what can be made of those."""
