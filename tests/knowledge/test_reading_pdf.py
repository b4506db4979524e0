from concurrent.futures import ThreadPoolExecutor

import pytest

from chalicelib.abilities.knowledge.reading import Text, Unreadable, read
from tests.support.documents import SCAN, pdf

PAGE = "Every employee has fourteen days of paid leave a year."


def test_pages_without_text_keep_their_place():
    text = read(pdf(PAGE, "", SCAN, "Café.", title="İzin"), "a.pdf")
    assert (text.pages, text.paged, text.title) == ([PAGE, "", "", "Café."], True, "İzin")
    assert "not read: 3." in text.warning


def test_of_many_scanned_pages_the_first_are_named():
    assert ", 38, 40 and 5 more." in read(pdf(*[PAGE, SCAN] * 25), "a.pdf").warning


def test_words_and_sentences_that_the_margin_broke_are_whole():
    page = "Ask for reim-\nbursement by e-\nmail within\nten days in Baden-\nBaden.\nAny e-mail will do."
    whole = "Ask for reimbursement by e-mail within ten days in Baden-Baden.\nAny e-mail will do."
    assert read(pdf(page), "a.pdf").pages == [whole]


def test_short_lines_stay_apart():
    assert read(pdf("tea\ncake"), "a.pdf").pages == ["tea\ncake"]


def test_only_a_password_to_open_it_locks_it():
    assert read(pdf(PAGE, password="", title="Leave"), "a.pdf") == Text([PAGE], True, "Leave")
    with pytest.raises(Unreadable, match="locked with a password"):
        read(pdf(PAGE, password="secret"), "a.pdf")


@pytest.mark.parametrize(
    ("pages", "stamp"), [([SCAN], ""), ([SCAN, SCAN], "Scanned by a phone"), ([PAGE, SCAN, SCAN], "")]
)
def test_a_scan_is_refused(pages, stamp):
    with pytest.raises(Unreadable, match=r"scanned.*OCR"):
        read(pdf(*pages, stamp=stamp), "a.pdf")


def test_a_file_that_is_cut_short_is_refused():
    whole = pdf(PAGE, PAGE)
    for end in range(10, len(whole) - 6, 37):
        with pytest.raises(Unreadable, match="cut short"):
            read(whole[:end], "a.pdf")


def test_too_many_pages_are_refused(monkeypatch):
    monkeypatch.setattr("chalicelib.abilities.knowledge.reading.pdf.MAX_PAGES", 1)
    with pytest.raises(Unreadable, match="more than 1 pages"):
        read(pdf(PAGE, PAGE), "a.pdf")


def test_several_are_read_at_once():
    books = [[f"Book {book}, page {page}." for page in range(30)] for book in range(16)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda pages: read(pdf(*pages), "a.pdf").pages, books)) == books
