"""The ready-made agent of the command line and the server, built from settings."""
