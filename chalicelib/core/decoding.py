"""Bytes to text, for files and pages that may not say how they were saved."""


def decode(data: bytes, declared: str | None = None) -> str:
    """Raises ValueError for what is not text.

    `declared` is the charset that came with the bytes; a name that is no charset is ignored. One that HTML declares in
    its own markup is honoured without being passed.
    """
    import chardet
    from chardet.registry import lookup_encoding

    # With every era, DOS and Mac code pages win too many short Western texts.
    encoding = lookup_encoding(declared or "") or chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True
    ).get("encoding")
    if encoding is None:
        raise ValueError("It is not text.")
    text = data.decode(encoding).removeprefix("\ufeff")
    text.encode()  # UTF-7 can spell half a character, which nothing further on could store.
    return text
