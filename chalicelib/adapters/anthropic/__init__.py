"""Anthropic's Messages API. Its SDK is not used, since a read there cannot keep the pulse."""
