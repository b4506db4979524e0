import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import HOSTILE, PHONE
from tests.support.chat_screen import box, finished, replies, say
from tests.support.scripted_ollama import THINKER, Hold, Refuse, calls
from tests.support.server import eventually
from tests.support.voice import form_of, script_engines, wav


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    script_engines(site)
    engines = {"STT_URL": site.url, "TTS_URL": site.url}
    return make_shared_fiko(OLLAMA_MAX_CONCURRENT=50, TOOL_HTTP_ALLOW_HOSTS=site.address, **engines).start()


def test_a_chat_with_a_tool(console, ollama):
    page, hold = console.open(), Hold()
    answer = ["## Result\n\nIt is **4", hold, "2**.\n\n| a | b |\n|-|-|\n| 1 | 2 |"]
    say(page, ollama.rounds([calls(("calc.eval", {"expression": "6*7"}))], answer, text="What is six times seven?"))
    expect(replies(page).get_by_role("heading")).to_have_text("Result")
    hold.set()
    for _ in ("streamed", "stored"):
        finished(page)
        expect(replies(page).locator("strong")).to_have_text("42")
        expect(replies(page).locator("td")).to_have_text(["1", "2"])
        page.locator(".tool > summary").click()
        expect(page.locator("[data-view=form] dl")).to_contain_text("42")
        expect(page.get_by_role("navigation", name="Conversations")).to_contain_text("What is six times seven?")
        page.reload()


@pytest.mark.parametrize(
    ("ui", "selector"),
    [
        ("table", "td"),
        ("file", "pre"),
        ("list", "li"),
        ("code", "pre"),
        ("metrics", "dd"),
        ("form", "dd"),
        ("json", "pre"),
    ],
)
def test_each_view_keeps_hostile_text_as_text(console, me, chat, fiko, ui, selector):
    row = {"title": HOSTILE, "url": "javascript:alert(1)", HOSTILE: 1}
    output = {"content": HOSTILE, "stdout": HOSTILE, "exitCode": 0, "items": [row], "url": row["url"]}
    run = {
        "callId": "1",
        "name": HOSTILE,
        "status": "success",
        "ui": ui,
        "durationMs": 1,
        "input": {},
        "output": output,
    }
    reply = me.ask(chat, "hello").json()["replyId"]
    fiko.db.messages.update_one({"_id": reply}, {"$set": {"toolRuns": json.dumps([run])}})
    page = console.open(f"chat/{chat}")
    page.locator(".tool > summary").click()
    expect(page.locator(f"[data-view={ui}] {selector}").first).to_contain_text("<img src=x onerror=alert(1)>")
    assert page.locator("a[href^=javascript]").count() == 0


def test_hostile_markdown_stays_text(console, ollama):
    page = console.open()
    text = f"{HOSTILE}\n\n![x](http://127.0.0.1:1/leak) [bad](javascript:alert(1)) [good](https://example.com)"
    say(page, ollama.rounds([text], text=HOSTILE))
    finished(page)
    expect(page.locator(".question > p")).to_have_text(HOSTILE)
    expect(page.get_by_role("heading", level=1)).to_contain_text("<img src=x")
    expect(replies(page)).to_contain_text("<img src=x onerror=alert(1)>")
    expect(replies(page).locator("a, img")).to_have_text(["good"])


def test_an_upload_is_cited(console, tmp_path):
    (tmp_path / "handbook.txt").write_text("The lighthouse keeper feeds the walrus every Thursday.")
    page = console.open()
    page.locator("input[type=file]").set_input_files(tmp_path / "handbook.txt")
    expect(page.locator(".composer")).to_contain_text("Ask about it")
    say(page, "The lighthouse keeper feeds the walrus when?")
    page.get_by_text("1 source: handbook").click()
    expect(page.locator(".sources blockquote")).to_contain_text("every Thursday")


def test_stop_regenerate_and_edit(console, me, ollama):
    page = console.open()
    say(page, ollama.rounds(["First", Hold()], [Refuse(500, "overheated")], ["Second"]))
    expect(replies(page)).to_have_text("First")
    console.button("Stop").click()
    expect(page.locator(".reply .badge")).to_have_text("Stopped")
    console.button("Regenerate").click()
    expect(page.locator(".toast")).to_contain_text("overheated")
    expect(replies(page)).to_have_text(["First"])
    console.button("Regenerate").click()
    expect(replies(page)).to_have_text(["Second"])
    console.button("Edit and resend").click()
    page.get_by_role("textbox", name="Your message").fill("changed")
    console.button("Resend").click()
    expect(page.locator(".question > p, .reply .prose")).to_have_text(["changed", "You said: changed"])
    finished(page)
    assert len(me.history(page.url.rpartition("/")[2])) == 2


def test_a_failed_turn_says_why_and_can_be_tried_again(console, ollama):
    page = console.open()
    say(page, ollama.rounds([Refuse(500, "overheated")], ["Fine"]))
    expect(page.locator(".question .notice")).to_contain_text("overheated")
    console.button("Try again").click()
    expect(replies(page)).to_have_text(["Fine"])
    expect(page.locator(".question .notice")).to_have_count(0)


def test_a_refused_message_comes_back_to_the_box(console):
    console.expect_noise("status of 413")
    page = console.open()
    say(page, "x" * 100_001)
    expect(page.locator(".toast")).to_contain_text("100000 characters")
    assert len(box(page).input_value()) == 100_001 and page.locator(".question").count() == 0


def test_a_turn_outlives_a_move_a_reload_and_a_lost_connection(console, ollama):
    console.context.add_init_script(
        "window.WebSocket = class extends WebSocket { constructor(url) { super(url); window.last = this } }"
    )
    page, holds = console.open(), [Hold() for _ in range(3)]
    say(page, ollama.script("One", holds[0], " two", holds[1], " three", holds[2], " four"))
    expect(replies(page)).to_have_text(["One"])
    box(page).fill("a draft")
    page.get_by_role("link", name="Memory").click()
    holds[0].set()
    page.go_back()
    expect(replies(page)).to_have_text(["One two"])
    page.reload()
    expect(replies(page)).to_have_text(["One two"])
    page.evaluate("window.last.close()")
    holds[1].set()
    expect(replies(page)).to_have_text(["One two three"])
    holds[2].set()
    finished(page)
    expect(replies(page)).to_have_text(["One two three four"])
    expect(box(page)).to_have_value("a draft")


def test_history_search_export_rename_and_delete(console, me, chat):
    for number in range(35):
        me.ask(chat, "İstanbul needle" if number == 1 else f"message {number}")
    page = console.open(f"chat/{chat}")
    finished(page, 15)
    expect(replies(page).last).to_be_in_viewport()
    page.locator(".transcript").evaluate("element => element.scrollTo(0, 0)")
    finished(page, 30)
    expect(page.get_by_text("message 20", exact=True)).to_be_in_viewport()
    page.get_by_role("searchbox", name="Search chats").fill("istanbul NEED")
    page.get_by_role("link", name=re.compile("needle")).click()
    expect(page.locator(".found")).to_be_in_viewport()

    def choose(name):
        console.button("More").click()
        console.button(name).click()

    for name, count in (
        ("Markdown", lambda text: text.count("You said") * 2),
        ("JSON", lambda text: len(json.loads(text)["messages"])),
    ):
        with page.expect_download() as saved:
            choose(f"Export as {name}")
        assert count(Path(saved.value.path()).read_text()) == 70
    choose("Rename")
    page.get_by_role("textbox", name="Title").fill(HOSTILE)
    console.button("Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    choose("Delete")
    console.button("Delete").click()
    expect(page.get_by_text("How can I help?")).to_be_visible()
    assert me.get(f"/api/conversations/{chat}").status_code == 404
    console.expect_noise("status of 404")
    page.go_back()
    expect(page.get_by_role("link", name="Start a new one")).to_be_visible()


def test_picking_a_model_and_an_agent(console, me, ollama):
    me.ok("POST", "/api/agents", {"name": HOSTILE, "soul": "Be a quill."})
    page = console.open()
    page.get_by_role("combobox", name="Model").select_option(THINKER)
    say(page, "to the thinker")
    finished(page)
    assert ollama.call_for("to the thinker").body["model"] == THINKER
    page.get_by_role("combobox", name="Agent").select_option(label=HOSTILE)
    expect(page.get_by_text(f"Talk to {HOSTILE}")).to_be_visible()
    say(page, "to the agent")
    finished(page)
    assert "Be a quill." in ollama.call_for("to the agent").body["messages"][0]["content"]
    console.button("More").click()
    console.button("Start afresh").click()
    expect(page.get_by_text("Started afresh")).to_be_visible()


def test_microphone_and_speaker(console, site):
    site.on("/inference", {"text": "spoken words"})
    site.on("/synthesize", wav(bytes(44_100)))
    console.context.add_init_script(
        "const start = AudioBufferSourceNode.prototype.start;"
        "AudioBufferSourceNode.prototype.start = function (at) {"
        "window.played = this.buffer.duration; start.call(this, at) }"
    )
    # The socket waits for this answer, and the microphone for the socket.
    console.page.route("**/api/health", lambda _route: None)
    page = console.open()
    console.button("Read replies aloud").click()
    console.button("Speak").click()
    page.unroute_all()
    expect(page.locator(".composer")).to_contain_text("Listening")
    page.get_by_role("link", name="Memory").click()
    page.get_by_role("dialog", name="Leave without saving?").press("Escape")
    page.wait_for_timeout(1300)
    console.button("Speak").click()
    expect(page.locator(".question > p, .reply .prose")).to_have_text(["spoken words", "You said: spoken words"])
    heard = next(request for request in site.requests if request.target == "/inference")
    assert form_of(heard)["file"].get_payload(decode=True).startswith(b"\x1a\x45\xdf\xa3")
    assert round(eventually(lambda: page.evaluate("window.played")), 1) == 1.0


def test_on_a_phone(open_console, fiko, ollama):
    console = open_console(fiko.url, user="on a phone", viewport=PHONE, has_touch=True, is_mobile=True)
    page = console.open()
    box(page).fill(ollama.script("```\n" + "wide " * 80 + "\n```\n\n" + "x" * 300))
    console.button("Send").tap()
    finished(page)
    assert not console.is_too_wide()
    console.button("Menu").tap()
    page.get_by_role("link", name="New chat").tap()
    expect(page.get_by_text("How can I help?")).to_be_in_viewport()
    expect(page.locator("#side")).to_be_hidden()
