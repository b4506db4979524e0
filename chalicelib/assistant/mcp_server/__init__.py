"""Fiko as an MCP server: a caller's tools and workflows, for other assistants."""
