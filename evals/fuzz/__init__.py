"""A fuzzer for what reads files and metadata from outside."""
