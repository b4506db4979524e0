"""The web console's files. It is a client of the public API, and has no build step."""
