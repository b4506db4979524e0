def clipped(text: str, most: int) -> str:
    """Its first characters, with a mark if there were more."""
    return text if len(text) <= most else f"{text[:most]}…"
