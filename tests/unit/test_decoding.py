import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalicelib.core.decoding import decode

TURKISH = "Çalışanların yıllık izni on dört gündür; öğle yemeğini şirket karşılar."
UKRAINIAN = "Щорічна відпустка триває двадцять чотири дні, а її оплачує підприємство."
RUSSIAN = "Ежегодный отпуск длится двадцать восемь дней, обед оплачивает компания."
FRENCH = "Le congé annuel dure cinq semaines, et le déjeuner coûte 12 € à l’employé."
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("times", [1, 500])
@pytest.mark.parametrize(
    ("text", "legacy"), [(TURKISH, "cp1254"), (UKRAINIAN, "cp1251"), (RUSSIAN, "cp1251"), (FRENCH, "cp1252")]
)
def test_text_is_read_however_it_was_saved(text, legacy, times):
    text = f"{text}\n" * times
    for encoding in [*UNICODE, legacy]:
        assert decode(text.encode(encoding)) == text, encoding


def test_utf8_is_seen_after_much_ascii():
    text = "plain words\n" * 50_000 + TURKISH
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["cp1254", "utf-8"])
def test_a_table_that_is_mostly_ascii_is_read(encoding):
    people = ["Ayşe Yılmaz,İstanbul", "Mehmet Kaya,Ankara", "Gül Doğan,Muğla", "Can Demir,Bursa"]
    text = "id,name,city,date,status\n" + "".join(f"{n},{people[n % 4]},2026-01-05,paid\n" for n in range(2000))
    assert decode(text.encode(encoding)) == text


def test_markup_that_declares_its_charset_is_believed():
    page = f'<html><head><title>{"plain " * 50}</title><meta charset="windows-1254">{"plain " * 50}ý'
    assert decode(page.encode("cp1252")).endswith("ı")


def test_a_declared_charset_settles_what_is_too_short_to_tell():
    assert decode(b"\xfd", "windows-1254") == "ı"
    assert decode(b"\xfd", "windows-1251") == "э"
    assert decode(b"plain", "ISO-8859-1") == "plain"
    assert decode("\ufeffçay".encode(), "utf-8") == "çay"


@pytest.mark.parametrize("name", ["utf8mb4", "punycode", "hex", ""])
def test_a_name_that_is_no_charset_is_ignored(name):
    assert decode(TURKISH.encode(), name) == TURKISH


def test_nothing_is_empty_text():
    assert decode(b"") == ""


@pytest.mark.parametrize(
    ("data", "declared"), [(b"\x89PNG\r\n\x1a\n" + bytes(40), None), (bytes(range(256)), None), (b"a\xff b", "utf-8")]
)
def test_what_is_not_text_is_refused(data, declared):
    with pytest.raises(ValueError):
        decode(data, declared)


@given(st.text(st.characters(categories=["L", "N", "Zs"])))
def test_utf8_always_comes_back(text):
    assert decode(text.encode()) == text
