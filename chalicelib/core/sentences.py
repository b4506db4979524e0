"""Where a sentence ends, as parts for patterns."""

import re

# A lone letter or a short capitalised word before a dot is mostly an initial or a title.
_ABBREVIATIONS = (
    r"[^\W\d]",
    "[A-Z][a-z]",
    "Mrs",
    "Prof",
    "Doç",
    "Yrd",
    "Uzm",
    "Öğr",
    "Gör",
    "Fig",
    "vs",
    "örn",
    "bkz",
    "вул",
    "проф",
)
FULL_STOP = r"\." + "".join(rf"(?<!\b{each}\.)" for each in _ABBREVIATIONS)
CLOSERS = r"[\"'”’»)\]」』）]{0,3}"
LOWER_CASE = "a-zß-öø-ÿğışа-џґ"
OTHER_STOPS = "[!?…؟।]"
WIDE_STOPS = "[。！？]"

# What goes on in lower case has not ended: "2. madde", "approx. five".
END = re.compile(rf"(?:{FULL_STOP}|{OTHER_STOPS}){CLOSERS}\s++(?![{LOWER_CASE}])|{WIDE_STOPS}++{CLOSERS}")
# For typed text, where a sentence may begin in lower case, and only a Turkish ordinal is known by it.
LOOSE_END = re.compile(
    rf"(?:{FULL_STOP}(?!(?<=\d\.) [{LOWER_CASE}])|{OTHER_STOPS}){CLOSERS}\s+|{WIDE_STOPS}++{CLOSERS}"
)


def split(text: str) -> list[str]:
    """Typed text's sentences, each with its closing mark and the space after it."""
    ends = [end.end() for end in LOOSE_END.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True) if start < end]
