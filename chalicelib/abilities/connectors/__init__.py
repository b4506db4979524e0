"""Connectors: remote MCP servers, whose tools join the registry."""
