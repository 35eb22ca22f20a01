"""What a request must pass before it is served: credentials, origin, size and rate."""
