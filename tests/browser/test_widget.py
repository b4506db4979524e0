import json
import re
import uuid
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, PHONE
from tests.support.channels import Channel
from tests.support.client import PASSWORD, Client
from tests.support.prefix_proxy import PrefixProxy
from tests.support.scripted_ollama import Hold, Refuse
from tests.support.widget import Widget, example_site


@pytest.fixture
def channel(me):
    return Channel(me, {"name": f"{HOSTILE} {uuid.uuid4().hex[:6]}"})


@pytest.fixture
def visit(fiko, channel, open_console):
    """Starts the example site, and gives a new browser for it."""
    with ExitStack() as stack:

        def start(settings=None, **options):
            return open_console(stack.enter_context(example_site(fiko.url, channel, **settings or {})), **options)

        yield start


@pytest.fixture
def name():
    return f"{HOSTILE} {uuid.uuid4().hex[:6]}"


def test_a_strangers_history_follows_them_in_and_the_console_undoes_that(visit, console, name):
    shop = visit()
    widget = Widget(shop.page, shop.url).open()
    expect(shop.page.get_by_role("dialog").get_by_role("heading")).to_contain_text(HOSTILE)
    widget.say(HOSTILE)
    expect(widget.reload().questions).to_have_text([HOSTILE])
    expect(widget.replies).to_contain_text("<img src=x")
    assert len(widget.stored) == 1

    expect(widget.sign_in(name).questions).to_have_text([HOSTILE])
    widget.say("later")
    assert widget.stored == []

    page = console.open("leads")
    page.get_by_role("searchbox", name="Search by").fill(name[-6:])
    page.get_by_role("link", name=name).click()
    expect(page.locator(".question > p")).to_have_text([HOSTILE, "later"])
    expect(page.get_by_role("table")).to_contain_text(f"signed in as “{name}”. Its 2 earlier messages")
    console.button("Undo").click()
    console.button("Undo the merge").click()
    expect(page.locator(".question > p")).to_have_text(["later"])
    expect(page.get_by_role("table")).to_contain_text("undid this")
    expect(widget.questions).to_have_text(["later"])

    console.button("Delete").click()
    console.button("Delete").click()
    expect(page.get_by_role("link", name=re.compile("^Visitor ")).first).to_be_visible()
    expect(widget.questions).to_have_count(0)


def test_undoing_a_merge_also_empties_the_older_pages_that_are_shown(visit, channel, me):
    me.ok("PUT", channel.path, {"limits": {"visitorPerMinute": 100}})
    stranger, known = channel.token(), channel.token(externalId="bea")
    channel.say(stranger, "somebody else's")
    channel.opened(known, stranger)
    channel.say(known, *map(str, range(16)))
    shop = visit()
    widget = Widget(shop.page, shop.url).sign_in("bea")
    widget.button("Show earlier messages").click()
    expect(widget.questions).to_have_count(17)
    merge = me.ok("GET", "/api/leads/merges")["items"][0]
    me.ok("POST", f"/api/leads/merges/{merge['id']}/undo")
    expect(widget.questions).to_have_count(15)
    widget.button("Show earlier messages").click()
    expect(widget.questions).to_have_text([str(each) for each in range(16)])


def test_signing_out_in_one_tab_empties_the_others(visit, name):
    shop = visit()
    first = Widget(shop.page, shop.url).open()
    second = Widget(shop.context.new_page(), shop.url).open()
    first.say("as a stranger")
    expect(second.replies).to_have_count(1)
    first.sign_in(name).say("in private")
    expect(second.questions).to_have_text(["as a stranger", "in private"])
    second.box.fill("half a secret")
    first.sign_out()
    expect(second.questions).to_have_count(0)
    expect(second.box).to_have_value("")
    expect(first.open().questions).to_have_count(0)


def test_a_single_page_site_with_storage_blocked(visit, name):
    shop = visit()
    shop.context.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('no') }})")
    widget = Widget(shop.page, shop.url).open()
    widget.say("before")
    widget.become(name)
    widget.send("after")
    expect(widget.replies).to_have_count(2)
    expect(widget.reload().questions).to_have_text(["before", "after"])

    shop.expect_noise("403")
    shop.page.route("**/fiko-token", lambda route: route.fulfill(status=403))
    widget.become("")
    expect(shop.page.get_by_text("The chat is not available now.")).to_be_visible()
    expect(widget.questions.first).to_be_hidden()
    shop.page.unroute("**/fiko-token")
    widget.button("Try again").click()
    expect(widget.questions).to_have_count(0)


def test_a_reply_streams_on_through_renewals_and_can_be_stopped(visit, ollama):
    shop, hold = visit(settings={"TOKEN_SECONDS": "4"}), Hold()
    widget = Widget(shop.page, shop.url).open()
    text = ollama.script("It is **so**", hold, " [and](javascript:alert(1)) more", Hold())
    widget.send(text)
    expect(shop.page.locator(".reply strong")).to_have_text("so")
    for _ in range(2):
        with shop.page.expect_request("**/fiko-token") as renewal:
            pass
        assert renewal.value.post_data_json["renew"]
    hold.set()
    expect(shop.page.locator(".reply")).to_contain_text("more")
    widget.button("Stop").click()
    expect(widget.replies).to_have_text(re.compile("^It is so .*moreStopped$"))
    assert shop.page.locator(".reply a").count() == 0
    widget.say("again")
    expect(widget.questions).to_have_text([text, "again"])


def test_a_lost_exchange_is_made_again_and_a_lost_message_is_given_back(visit, name):
    shop, to_lose = visit(), []

    def relay(route):
        server = route.connect_to_server()

        def forward(frame):
            if json.loads(frame)["type"] in to_lose:
                to_lose.clear()
                route.close()
            else:
                server.send(frame)

        route.on_message(forward)

    shop.page.route_web_socket(re.compile("/ws"), relay)
    widget = Widget(shop.page, shop.url).open()
    widget.say("first")
    to_lose.append("channel.open")
    expect(widget.sign_in(name).questions).to_have_text(["first"])
    assert not to_lose
    to_lose.append("text.message")
    widget.send("second")
    expect(widget.box).to_have_value("second")
    expect(widget.questions).to_have_text(["first"])


def test_refusals_keep_the_text_and_older_pages_load_on_a_phone(visit, channel, me, ollama):
    me.ok("PUT", channel.path, {"limits": {"visitorPerMinute": 100, "visitorPerDay": 17}})
    channel.say(channel.token(externalId="ann"), *map(str, range(16)))
    shop = visit(viewport=PHONE)
    widget = Widget(shop.page, shop.url).sign_in("ann")
    expect(widget.questions).to_have_count(15)
    widget.button("Show earlier messages").click()
    expect(widget.questions).to_have_text([str(each) for each in range(16)])
    widget.send(ollama.script(Refuse(400, "a private cause")))
    expect(shop.page.get_by_text("This got no reply.")).to_be_visible()
    for text, why in (("x" * 4001, "may have 4000 characters"), ("one more", "Too many messages today")):
        widget.send(text)
        expect(shop.page.get_by_role("alert")).to_contain_text(why)
        expect(widget.box).to_have_value(text)
    expect(widget.questions).to_have_count(17)
    assert shop.page.get_by_role("dialog").bounding_box() == {"x": 0, "y": 0} | PHONE
    shop.page.keyboard.press("Escape")
    expect(widget.button("Open the chat")).to_be_focused()


def test_it_loads_little_and_is_untouched_by_a_page_with_a_nonce_policy(visit, fiko):
    shop, asked = visit(), []
    socket = fiko.url.replace("http", "ws")
    policy = f"default-src 'none'; script-src 'nonce-n'; style-src 'nonce-n'; connect-src 'self' {socket}"
    body = f"""<!doctype html><style nonce=n>html {{ font-size: 40px }} body * {{ color: red !important;
        letter-spacing: 9px !important; display: none !important; --ink: red }}</style>
        <script nonce=n src="{fiko.url}/widget.js" data-token-url=/fiko-token
        data-title=Help data-color=gold></script>"""

    def dress(route):
        headers = {"Content-Type": "text/html", "Content-Security-Policy": policy}
        route.fulfill(body=body, headers=headers)

    shop.context.grant_permissions(["local-network-access"])
    shop.page.route(f"{shop.url}/", dress)
    shop.page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    widget = Widget(shop.page, shop.url)
    expect(widget.button("Open the chat")).to_have_css("background-color", "rgb(255, 215, 0)")
    assert set(asked) == {"", "widget.js", "launcher.js", "dom.js", "icons.js", "widget.css"}
    shop.page.evaluate("dispatchEvent(new Event('fiko:open'))")
    widget.say("hello")
    expect(shop.page.get_by_role("heading")).to_have_text("Help")
    for rule, value in {"color": "rgb(27, 31, 36)", "letter-spacing": "normal", "font-size": "15px"}.items():
        expect(widget.replies).to_have_css(rule, value)


def test_under_a_prefix_with_accounts_and_a_channel_that_is_turned_off(make_fiko, open_console):
    with PrefixProxy("/dev") as proxy:
        founder = {"FIKO_BOOTSTRAP_USER": "founder", "FIKO_BOOTSTRAP_PASSWORD": PASSWORD}
        settings = {"FIKO_PUBLIC_URL": proxy.url, "FIKO_USERS_ENABLED": "true", "FIKO_REGISTRATION": "open"}
        fiko = make_fiko(**settings | founder).start()
        proxy.upstream_port = urlsplit(fiko.url).port
        with Client.registered(fiko) as owner:
            channel, key = Channel(owner), owner.ok("POST", "/api/keys", {"name": "site"})["token"]
            with example_site(proxy.url, channel, FIKO_TOKEN=key) as url:
                shop = open_console(url)
                widget = Widget(shop.page, url).open()
                widget.say("hello")
                shop.expect_noise("WebSocket connection to")
                owner.ok("PUT", channel.path, {"enabled": False})
                expect(shop.page.get_by_text("The chat cannot be reached.")).to_be_visible()
                widget.send("waiting")
                owner.ok("PUT", channel.path, {"enabled": True})
                expect(widget.replies).to_have_text(["You said: hello", "You said: waiting"])
                shop.page.goto("about:blank")
        assert not proxy.strays


def test_the_channels_tab(console, me):
    agent = me.ok("POST", "/api/agents", {"name": uuid.uuid4().hex})["agent"]["id"]
    page = console.open(f"agents/{agent}/channels")
    console.button("New channel").click()
    console.expect_noise("status of 400")
    page.get_by_label("Sites").fill(HOSTILE)
    console.button("Create").click()
    expect(page.get_by_label("Sites")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Sites").fill("https://shop.example")
    page.get_by_role("checkbox", name="calc.eval").check()
    expect(page.get_by_role("checkbox", name="memory.")).to_have_count(0)
    console.button("Create").click()
    expect(page.locator("pre").first).to_contain_text(f'<script src="{console.url}/widget.js"')
    console.button("Edit").click()
    page.get_by_label("Messages a day, in all").fill("50")
    console.button("Save").click()
    expect(page.get_by_text("50 a day in all")).to_be_visible()
    console.button("Turn off").click()
    expect(page.get_by_text("It is turned off.")).to_be_visible()
    [made] = me.ok("GET", f"/api/agents/{agent}/channels")["items"]
    assert (made["tools"], made["enabled"], made["limits"]["channelPerDay"]) == (["calc.eval"], False, 50)
    console.button("Delete").click()
    console.button("Delete").click()
    expect(page.get_by_text("No channels yet")).to_be_visible()
