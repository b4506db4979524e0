"""PDF, by PDFium, which is quick and runs without the GIL."""

import re
import threading
import unicodedata
from contextlib import closing

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from chalicelib.abilities.knowledge.reading.text import Budget, Text, Unreadable
from chalicelib.core import pulse

MAX_PAGES = 20_000

# PDFium is not thread-safe, even across documents. All that it opens is closed under the lock, and is never left to
# the garbage collector. The lock is let go between pages, so that a long document holds up no other.
_PDFIUM = threading.Lock()

_DAMAGED = "The PDF is damaged or cut short. Download or export it again."
_REFUSALS = {
    pdfium.raw.FPDF_ERR_PASSWORD: "The PDF is locked with a password. Save a copy without the password.",
    pdfium.raw.FPDF_ERR_SECURITY: "The PDF is locked by a certificate or DRM. Save a copy without that protection.",
}
# A scanner may stamp its name or a page number on the picture.
_LONGEST_STAMP = 40
_NAMED_SCANS = 20
# PDFium puts one of these marks in place of a hyphen and the line break after it.
_BROKEN_WORD = re.compile(r"\b(\w+)[\x02\ufffe](?=(\w+))")
_COMPOUND = re.compile(r"\b(\w+)-(?=(\w+))")
# A short line was ended on purpose, as in a list or in code.
_LINE_BREAK = re.compile(r"(?<=.{30}[^\s.!?:;]) ?\n(?=(\w))")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def read(data: bytes) -> Text:
    if b"%PDF-" not in data[:1024]:
        raise Unreadable("The file is named .pdf but is not a PDF. Give it its real extension, or download it again.")
    # PDFium would mend such a file, and say nothing of the pages that are lost.
    if data.rfind(b"%%EOF") <= data.rfind(b"endobj"):
        raise Unreadable(_DAMAGED)
    try:
        pages, scans, title = _extract(data)
    except pdfium.PdfiumError as error:
        raise Unreadable(_REFUSALS.get(error.err_code, _DAMAGED)) from None

    compounds: set[tuple[str, str]] = set()
    unmapped = 0
    for page in pages:
        pulse.beat()
        compounds.update(_COMPOUND.findall(page.lower()))
        unmapped += _UNMAPPED.subn("", page)[1]
    if unmapped > sum(map(len, pages)) / 3:
        raise Unreadable("The PDF's fonts do not say which letters they draw. Run text recognition (OCR) on it.")
    return Text([_flowed(page, compounds) for page in pages], paged=True, title=title, warning=_warning(scans))


def _extract(data: bytes) -> tuple[list[str], list[int], str]:
    """The pages, the numbers of those that are scanned, and the title."""
    with _PDFIUM:
        document = pdfium.PdfDocument(data)
    try:
        with _PDFIUM:
            count, title = len(document), _title(document)
        if count > MAX_PAGES:
            raise Unreadable(f"The PDF has more than {MAX_PAGES:,} pages. Split it into parts.")
        pages, scans, budget = [], [], Budget()
        for index in range(count):
            pulse.beat()
            with _PDFIUM, closing(document[index]) as page, closing(page.get_textpage()) as characters:
                text = characters.get_text_range().strip()
                if len(text) <= _LONGEST_STAMP and _is_picture(page):
                    scans.append(index + 1)
            budget.spend(len(text))
            pages.append(text)
    finally:
        with _PDFIUM:
            document.close()
    if len(scans) > sum(len(page) > _LONGEST_STAMP for page in pages):
        raise Unreadable(
            f"The PDF is scanned: it has pictures in place of text on {len(scans)} of {count} pages. "
            "Run text recognition (OCR) on it."
        )
    return pages, scans, title


def _warning(scans: list[int]) -> str | None:
    if not scans:
        return None
    numbers = ", ".join(map(str, scans[:_NAMED_SCANS]))
    more = f" and {len(scans) - _NAMED_SCANS} more" if len(scans) > _NAMED_SCANS else ""
    return (
        f"Pages that are pictures were not read: {numbers}{more}. If they hold words, run text recognition (OCR) on it."
    )


def _title(document: pdfium.PdfDocument) -> str:
    try:
        return str(document.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""


def _is_picture(page: pdfium.PdfPage) -> bool:
    covered = 0.0
    for image in page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = image.get_bounds()
        covered += (right - left) * (top - bottom)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _flowed(page: str, compounds: set[tuple[str, str]]) -> str:
    """Without the breaks that only the page's width made."""

    def mend(match: re.Match[str]) -> str:
        before, after = match.groups()
        # The hyphen is the word's own if the document also writes it in the middle of a line.
        own = (before.lower(), after.lower()) in compounds or after[0].isdigit() or after.istitle()
        return before + "-" * own

    pulse.beat()
    page = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), page.replace("\r\n", "\n"))
    page = _BROKEN_WORD.sub(mend, page.replace("\xad\n", "")).replace("\ufffe", "-")
    return _LINE_BREAK.sub(lambda match: " " if match[1].islower() else match[0], page)
