"""Markdown, parsed in one place: for pages as a tree of safe nodes, and for speech as prose."""
