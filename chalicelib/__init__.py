"""Fiko's features, in groups. Each group imports only from the groups below it: see docs/architecture.md."""

VERSION = "0.2.0"
