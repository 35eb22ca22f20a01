"""Benchmarks of time, memory and durability."""
