"""Bytes to text, for files and pages that may not say how they were saved."""

import re

_BESIDE, _HEAD = 16, 4096
_LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])[\x01-\x7f]{%d,}" % (2 * _BESIDE + 1))
_DECLARATION = re.compile(rb"(?:charset|coding)\s*[=:\"]", re.IGNORECASE)


def decode(data: bytes, declared: str | None = None) -> str:
    """Raises ValueError for what is not text.

    `declared` is the charset that came with the bytes; a name that is no charset is ignored. One that HTML declares in
    its own markup is honoured without being passed.
    """
    import chardet
    from chardet.registry import lookup_encoding

    # With every era, DOS and Mac code pages win too many short Western texts.
    encoding = lookup_encoding(declared or "") or chardet.detect(
        _telling(data), encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True
    ).get("encoding")
    if encoding is None:
        raise ValueError("It is not text.")
    text = data.decode(encoding).removeprefix("\ufeff")
    text.encode()  # UTF-7 can spell half a character, which nothing further on could store.
    return text


def _telling(data: bytes) -> bytes:
    """Without most of its ASCII. chardet weighs only the first 16 KB, and ASCII says nothing of the code page."""
    if data.isascii() or b"\0" in data:  # UTF-16, or not text: every byte's place counts.
        return data
    head = _HEAD if _DECLARATION.search(data, 0, _HEAD) else 0
    return data[:head] + _LONG_ASCII.sub(lambda run: run[0][:_BESIDE] + run[0][-_BESIDE:], data[head:])
