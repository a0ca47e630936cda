"""The recipe that rebuilds everything in models/: `make models`."""
