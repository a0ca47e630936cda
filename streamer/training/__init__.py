"""Training and evaluating models on a rated corpus."""
