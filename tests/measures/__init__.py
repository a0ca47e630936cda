"""Accuracy on the public corpora. The tests put floors under it; the benchmarks print it."""
