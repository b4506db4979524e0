import pytest

from chalicelib.abilities.tools.builtin import BUILTINS
from chalicelib.abilities.tools.builtins import web, web_providers
from chalicelib.abilities.tools.call import ToolFailed, ToolFault, ToolUnreachable
from chalicelib.core.errors import Invalid, PermissionDenied
from tests.support.web_fixtures import *  # noqa: F403

HTML = {"Content-Type": "text/html"}
HIT = {"title": "Çay & captcha", "url": "https://tea.test/?a=1&b=2", "snippet": "Hot tea."}


def use(name, **given):
    return BUILTINS[f"web.{name}"].bind(given)(None)


@pytest.fixture(autouse=True)
def providers(site, configure, monkeypatch):
    monkeypatch.setattr(web, "RATES_URL", site.url + "/rate")
    monkeypatch.setattr(web_providers, "DUCKDUCKGO_URL", site.url + "/html/")
    monkeypatch.setattr(web_providers, "BRAVE_URL", site.url + "/brave")
    configure(TOOL_HTTP_ALLOW_PRIVATE="true")


def test_they_need_read():
    tools = [BUILTINS[f"web.{name}"] for name in ("fetch", "search", "exchange_rate")]
    assert [(each.permission, each.ui) for each in tools] == [("read", "file"), ("read", "list"), ("read", "metrics")]
    assert tools[2].input_schema["required"] == ["from", "to"]
    assert all(each.output_schema["type"] == "object" for each in tools)


def test_fetch_reads_a_page_in_its_own_charset(site):
    page = "<meta charset='windows-1254'><title>Işık</title><nav>Menu</nav><p>Ağaç<p>Şeker".encode("cp1254")
    url = site.on("/page", page, headers=HTML)
    expected = {"url": url, "title": "Işık", "content": "Ağaç\n\nŞeker", "truncated": False}
    assert use("fetch", url=site.redirect("/", url)) == expected


def test_fetch_says_when_it_cuts(site):
    page = use("fetch", url=site.on("/", "<b> " * 50_000))
    assert (page["content"], page["truncated"]) == ("<b> " * 25_000, True)


def test_fetch_failures(site, lookups):
    with pytest.raises(ToolFailed, match="404"):
        use("fetch", url=site.on("/", status=404))
    with pytest.raises(ToolFailed, match="application/pdf"):
        use("fetch", url=site.on("/", b"%PDF", headers={"Content-Type": "application/pdf"}))
    with pytest.raises(Invalid, match="http"):
        use("fetch", url="file:///etc/hosts")
    with pytest.raises(ToolUnreachable):
        use("fetch", url="nowhere.invalid/page")
    assert lookups[-1] == "nowhere.invalid"


def test_listed_hosts_and_the_search_server_are_closed_to_fetch(site, configure):
    configure(TOOL_HTTP_ALLOW_PRIVATE="false", TOOL_HTTP_ALLOW_HOSTS=site.address, WEB_SEARCH_URL=site.url)
    with pytest.raises(PermissionDenied, match="not a public address"):
        use("fetch", url=site.url)
    assert site.requests == []


def test_duckduckgo(site):
    page = """<div class="result result--ad"><a class="result__a" href="https://ad.test">Ad</a></div>
    <div class="result"><a class="result__a" href="javascript:go()">Script</a></div>
    <div class="result web-result"><h2><a class="result__a"
      href="//duckduckgo.com/l/?uddg=https%3A%2F%2Ftea.test%2F%3Fa%3D1%26b%3D2&amp;rut=1">Çay &amp; captcha</a></h2>
      <a class="result__snippet">Hot <b>tea</b>.</a></div>"""
    site.on("/html/", page, headers=HTML)
    assert use("search", query="çay & su") == {
        "query": "çay & su",
        "provider": "duckduckgo",
        "items": [HIT],
        "count": 1,
    }
    assert site.requests[0].query == {"q": "çay & su"}
    use("search", query="css !important, a != b, wow!")
    assert site.requests[1].query == {"q": "css '!important,' a != b, wow!"}
    site.on("/html/", '<div class="no-results">Nothing</div>')
    assert use("search", query="a")["items"] == []


@pytest.mark.parametrize(
    ("page", "status", "problem"),
    [("", 202, "CAPTCHA"), ('<form id="challenge-form">', 200, "CAPTCHA"), ("", 200, "not a page"), ("", 403, "403")],
)
def test_a_search_that_did_not_happen_is_an_error(site, page, status, problem):
    site.on("/html/", page, status)
    with pytest.raises(ToolFailed, match=problem):
        use("search", query="a")


def test_searxng_is_reached_on_its_own_origin_only(site, other_site, configure):
    configure(TOOL_HTTP_ALLOW_PRIVATE="false", WEB_SEARCH_PROVIDER="searxng", WEB_SEARCH_URL=site.url + "/")
    site.on("/search", {"results": [{"title": HIT["title"], "url": HIT["url"], "content": "Hot tea."}, {}, 1]})
    assert use("search", query="a")["items"] == [HIT]
    assert site.requests[0].query == {"q": "a", "format": "json"}
    site.on("/search", status=403)
    with pytest.raises(ToolFailed, match=r"settings\.yml"):
        use("search", query="a")
    site.on("/search", {"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]})
    with pytest.raises(ToolFault, match="CAPTCHA"):
        use("search", query="a")
    site.redirect("/search", other_site.url)
    with pytest.raises(PermissionDenied):
        use("search", query="a")
    assert other_site.requests == []


def test_brave(site, configure):
    configure(WEB_SEARCH_PROVIDER="brave", WEB_SEARCH_KEY="brave-key")
    row = {"title": "Çay &amp; captcha", "url": HIT["url"], "description": "Hot <strong>tea</strong>."}
    site.on("/brave", {"type": "search", "web": {"results": [row]}})
    assert use("search", query="a")["items"] == [HIT]
    assert site.requests[0].headers["X-Subscription-Token"] == "brave-key"
    site.on("/brave", {"type": "search"})
    assert use("search", query="a")["items"] == []
    site.on("/brave", "bad key brave-key", 401)
    with pytest.raises(ToolFailed, match="WEB_SEARCH_KEY") as failure:
        use("search", query="a")
    assert "brave-key" not in str(failure.value)


def test_exchange_rate(site):
    site.on("/rate/USD/TRY", {"date": "2026-03-02", "base": "USD", "quote": "TRY", "rate": 1.1})
    site.on("/rate/USD/XXX", status=422)
    expected = {"from": "USD", "to": "TRY", "amount": 3, "rate": 1.1, "result": 3.3, "date": "2026-03-02"}
    assert use("exchange_rate", **{"from": "usd", "to": "try", "amount": 3}) == expected
    assert use("exchange_rate", **{"from": "eur", "to": "EUR"})["result"] == 1
    for to, error, problem in [
        ("XXX", ToolFailed, "no rate from"),
        ("EUR", ToolFault, "no rate"),
        ("../", Invalid, "to"),
    ]:
        with pytest.raises(error, match=problem):
            use("exchange_rate", **{"from": "USD", "to": to})
