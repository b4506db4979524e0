"""A file's bytes to the text that is searched. Each format's reader is imported when it is first needed."""

import re
import unicodedata
from importlib import import_module
from pathlib import PurePosixPath

from chalicelib.abilities.knowledge.reading.text import MAX_BYTES, MAX_CHARACTERS, Budget, Text, Unreadable

__all__ = [
    "MAX_BYTES",
    "MAX_CHARACTERS",
    "SUFFIXES",
    "Text",
    "Unreadable",
    "check_name",
    "is_supported",
    "read",
    "tidy",
]

_READERS = {
    ".txt": "plain",
    ".text": "plain",
    ".md": "plain",
    ".markdown": "plain",
    ".html": "webpage",
    ".htm": "webpage",
    ".xhtml": "webpage",
    ".csv": "delimited",
    ".tsv": "delimited",
    ".pdf": "pdf",
    ".docx": "docx",
}
SUFFIXES = tuple(_READERS)

_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# A terminal's colour codes, as in a saved log, then control characters, soft hyphens and byte order marks.
_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\ufeff]")


def is_supported(filename: str) -> bool:
    return _suffix(filename) in _READERS


def check_name(filename: str) -> None:
    if _suffix(filename) == ".doc":
        raise Unreadable("Word's old .doc format cannot be read. Save the document as .docx.")
    if not is_supported(filename):
        raise Unreadable(f"Files of this type cannot be read. Save it as one of: {', '.join(SUFFIXES)}.")


def read(data: bytes, filename: str) -> Text:
    """Raises `Unreadable`, and whatever a beat of the pulse raises."""
    check_name(filename)
    suffix = _suffix(filename)
    if not data:
        raise Unreadable("The file is empty. Check that it was saved, and send it again.")
    if len(data) > MAX_BYTES:
        raise Unreadable(f"The file is larger than {MAX_BYTES // 2**20} MB. Split it into parts.")
    _check_label(data, suffix)

    text: Text = import_module(f"{__name__}.{_READERS[suffix]}").read(data)
    Budget().spend(sum(map(len, text.pages)))
    pages = [tidy(page) for page in text.pages]
    if not any(pages):
        raise Unreadable("The file holds no text. If its words are in pictures, run text recognition (OCR) on it.")
    return Text(pages, text.paged, " ".join(tidy(text.title or "").split()) or None, text.warning)


def _suffix(filename: str) -> str:
    return PurePosixPath(filename.strip()).suffix.lower()


def _check_label(data: bytes, suffix: str) -> None:
    if data.startswith(_OLD_OFFICE):
        # Office wraps a file that it encrypts in its old container.
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("The document is locked with a password. Save a copy without the password.")
        raise Unreadable(f"This is an old Office file (.doc or .xls) named {suffix}. Save it as .docx or .csv.")
    if data.startswith(b"{\\rtf"):
        raise Unreadable(f"This is an RTF file named {suffix}. Save it as .docx or as plain text.")
    if data.startswith(b"%PDF-") and suffix != ".pdf":
        raise Unreadable(f"This is a PDF named {suffix}. Rename it to end in .pdf.")
    if data.startswith(b"PK\x03\x04") and suffix != ".docx":
        raise Unreadable(
            f"This is an Office file or a ZIP archive named {suffix}. "
            "Rename a Word document to end in .docx, save a spreadsheet as .csv, or unpack an archive."
        )


def tidy(text: str) -> str:
    """One spelling for line ends and accents, and nothing invisible that would split a word."""
    lines = map(str.rstrip, _CONTROLS.sub("", text).splitlines())
    return unicodedata.normalize("NFC", "\n".join(lines)).strip("\n")
