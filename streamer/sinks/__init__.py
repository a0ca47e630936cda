"""Where events can go: standard output and Lab Streaming Layer."""
