"""Getting audio from microphones, files and pipes, and bringing it to 16 kHz."""
