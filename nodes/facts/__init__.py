"""Reading facts, and requests to forget them, out of what the user says."""
