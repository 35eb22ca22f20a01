"""Measure what search finds, on public data sets."""
