"""E-mail addresses, in the one plain form that every provider takes and that cannot name a second recipient."""

import re
from email.utils import formataddr
from typing import Annotated

from pydantic import AfterValidator

from chalicelib.core.wire import trimmed

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_ADDRESS = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+")
_NAMED = re.compile(r"([^<>\r\n]*)<([^<>]*)>")


def address(text: str) -> str:
    # After "=?" a mail program decodes what follows, which could spell any other address.
    if not _ADDRESS.fullmatch(text) or "=?" in text:
        raise ValueError("must be one e-mail address in ASCII, such as ada@example.com")
    return text


def sender(text: str) -> str:
    """An address, or `Name <address>`, as a From header has it."""
    named = _NAMED.fullmatch(text)
    return formataddr((named[1].strip().strip('"'), address(named[2]))) if named else address(text)


EmailAddress = Annotated[str, trimmed(3, 254), AfterValidator(address)]
Sender = Annotated[str, AfterValidator(sender)]
