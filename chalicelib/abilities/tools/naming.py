import re

from chalicelib.core.folding import fold

# No team's tool or connector takes these: the model reaches the rest by the first, and a worker's have the second.
RESERVED_PREFIXES = ("tools.", "hands.")


def slug(text: str) -> str:
    """In the letters of a tool's name: `getUser` and `Get user` give `get_user`. It may be empty."""
    return "_".join(re.findall(r"[a-z0-9]+", fold(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", text))))
