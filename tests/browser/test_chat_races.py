"""The chat when things happen out of their usual order, and by keyboard."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE
from tests.support.chat_screen import box, finished, replies, say
from tests.support.scripted_ollama import THINKER, Hold
from tests.support.server import eventually

# While `deaf` is set the page hears nothing, and `late` keeps back each subscription.
_SLOW_SOCKET = """
window.kept = [];
window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    window.last = this;
    this.addEventListener("message", (event) => window.deaf && event.stopImmediatePropagation());
  }
  send(frame) {
    if (window.late && frame.includes("conversation.subscribe")) kept.push(() => super.send(frame));
    else super.send(frame);
  }
};
"""


@pytest.fixture
def page(console, me, chat):
    """A conversation with one exchange."""
    me.ask(chat, "first")
    console.context.add_init_script(_SLOW_SOCKET)
    read = []
    console.page.on("requestfinished", lambda request: "/messages?" in request.url and read.append(request))
    page = console.open(f"chat/{chat}")
    finished(page)
    expect(page.get_by_role("combobox", name="Model")).to_be_visible()
    # The history is read again once the socket follows the conversation.
    console.until(lambda: len(read) > 1)
    return page


def editor(page):
    return page.get_by_role("textbox", name="Your message")


@pytest.mark.parametrize("is_new", [False, True])
def test_a_sent_message_does_not_come_back_as_a_draft(me, page, is_new):
    if is_new:
        page.get_by_role("link", name="New chat").click()
        expect(page.get_by_text("How can I help?")).to_be_visible()
    page.evaluate("window.deaf = true")
    say(page, "only once")
    expect(page).to_have_url(re.compile("conv_"))
    box(page).fill("the next")
    eventually(lambda: "You said: only once" in str(me.history(page.url.rpartition("/")[2])))
    page.reload()
    expect(replies(page).last).to_have_text("You said: only once")
    expect(box(page)).to_have_value("the next")


def end_the_overtaken_reading_first(console, start, ending="continue_"):
    """`start` leads to a reading of the history. A second one begins before it is answered, and ends after it."""
    page, readings = console.page, []
    page.route("**/messages?*", lambda route: readings.append(route))
    start()
    console.until(lambda: readings)
    page.evaluate("dispatchEvent(new Event('focus'))")
    console.until(lambda: len(readings) > 1)
    getattr(readings[0], ending)()
    readings[0].request.response()
    page.wait_for_timeout(200)
    page.unroute("**/messages?*")


@pytest.mark.parametrize("ending", ["continue_", "abort"])
def test_an_overtaken_reading_does_not_bring_a_sent_message_back(console, me, chat, page, ending):
    console.expect_noise("ERR_FAILED")
    page.evaluate("window.deaf = true")
    say(page, "only once")
    eventually(lambda: "You said: only once" in str(me.history(chat)))
    end_the_overtaken_reading_first(console, page.reload, ending)
    expect(replies(page).last).to_have_text("You said: only once")
    expect(box(page)).to_have_value("")


def test_an_overtaken_reading_still_shows_the_message_that_was_searched_for(console, me, chat, page):
    first = me.ok("GET", f"/api/conversations/{chat}/messages")["items"][0]["id"]
    end_the_overtaken_reading_first(console, lambda: console.open(f"chat/{chat}/{first}"))
    expect(page.locator(".found")).to_contain_text("first")


def test_a_message_that_never_arrived_comes_back_after_a_reload(page):
    page.evaluate("() => { window.last.send = () => {} }")
    say(page, "lost on the way")
    page.reload()
    expect(box(page)).to_have_value("lost on the way")


def test_a_draft_too_large_to_keep_is_guarded(console, page):
    page.evaluate("sessionStorage.ballast = 'x'.repeat(5 * 2 ** 20 - 2000)")
    box(page).fill("y " * 2000)
    page.get_by_role("link", name="Memory").click()
    console.button("Cancel").click()
    expect(box(page)).to_have_value("y " * 2000)


def test_resending_during_a_reply_keeps_both_the_edit_and_the_stream(console, page, ollama):
    hold = Hold()
    console.button("Edit and resend").click()
    editor(page).fill("changed")
    say(page, ollama.script("One", hold, " two"))
    expect(replies(page).last).to_have_text("One")
    console.button("Resend").click()
    expect(page.locator(".question .notice")).to_contain_text("still being written")
    hold.set()
    expect(replies(page).last).to_have_text("One two")
    expect(console.button("Send")).to_be_visible()
    expect(editor(page)).to_have_value("changed")


def test_a_refused_regeneration_follows_the_turn_that_was_in_its_way(console, page, me, chat, ollama):
    hold = Hold()
    with me.socket() as elsewhere:
        elsewhere.send("text.message", chat, text=ollama.script("From elsewhere", hold))
        assert hold.reached.wait(15)
        console.button("Regenerate").click()
        expect(replies(page).last).to_have_text("From elsewhere")
        hold.set()
        finished(page, 2)


def test_an_earlier_reading_does_not_answer_for_a_request_that_is_refused(console, page, me, chat, ollama):
    hold, readings = Hold(), []
    page.route("**/messages?*", lambda route: readings.append((route, route.fetch())), times=1)
    page.evaluate("dispatchEvent(new Event('focus'))")
    [(route, history)] = console.until(lambda: readings)
    me.ok("POST", f"/api/conversations/{chat}/messages", {"text": ollama.script("From elsewhere", hold)})
    assert hold.reached.wait(15)
    page.evaluate("() => { last.send = (frame) => { delete last.send; kept.push(() => last.send(frame)) } }")
    console.button("Regenerate").click()
    route.fulfill(response=history)
    page.wait_for_timeout(200)
    page.evaluate("kept.forEach((send) => send())")
    expect(replies(page).last).to_have_text("From elsewhere")
    hold.set()
    finished(page, 2)


def test_a_subscription_that_is_handled_late_does_not_freeze_the_reply(console, page, ollama):
    hold = Hold()
    page.evaluate("window.late = true; dispatchEvent(new Event('focus'))")
    say(page, ollama.script("One", hold, " two"))
    expect(replies(page).last).to_have_text("One")
    page.evaluate("kept.forEach((send) => send())")
    page.wait_for_timeout(400)
    hold.set()
    finished(page, 2)
    expect(replies(page).last).to_have_text("One two")


def test_send_comes_back_even_if_the_history_cannot_be_read(console, page, ollama):
    console.expect_noise("ERR_FAILED")
    page.route("**/messages?*", lambda route: route.abort())
    say(page, ollama.script("Done"))
    expect(replies(page).last).to_have_text("Done")
    expect(console.button("Send")).to_be_visible()


def test_a_message_typed_while_the_page_connects_is_sent_to_the_picked_model(console, ollama):
    console.context.add_init_script(f"sessionStorage['fiko.model'] = '{THINKER}'")
    waiting = []
    console.page.route(re.compile("/api/(health|models)$"), lambda route: waiting.append(route))
    page = console.open()
    say(page, "in a hurry")
    console.until(lambda: len(waiting) > 1)
    next(route for route in waiting if route.request.url.endswith("health")).continue_()
    finished(page)
    assert ollama.call_for("in a hurry").body["model"] == THINKER
    next(route for route in waiting if route.request.url.endswith("models")).continue_()


def test_editing_by_keyboard(console, page):
    edit = console.button("Edit and resend")
    edit.press("Enter")
    editor(page).fill("a slip")
    page.keyboard.press("Escape")
    console.button("Discard").press("Enter")
    expect(edit).to_be_focused()
    page.keyboard.press("Enter")
    editor(page).fill("second thoughts")
    page.keyboard.press("Control+Enter")
    expect(replies(page)).to_have_text(["You said: second thoughts"])
    expect(box(page)).to_be_focused()


def test_editing_the_first_message_changes_the_title(console, page):
    console.button("Edit and resend").click()
    editor(page).fill("second thoughts")
    console.button("Resend").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("second thoughts")


def test_the_menu_stays_open_when_the_title_changes(console, page):
    waiting = []
    page.route(re.compile(r"/api/conversations/\w+$"), lambda route: waiting.append(route))
    console.button("Edit and resend").click()
    editor(page).fill("second thoughts")
    console.button("Resend").click()
    console.until(lambda: waiting)
    console.button("More").click()
    page.unroute_all()
    expect(page.get_by_role("heading", level=1)).to_have_text("second thoughts")
    console.button("Rename").click()
    expect(page.get_by_role("dialog").get_by_label("Title")).to_have_value("second thoughts")


def test_a_narrow_window_shows_the_title_and_searches_by_keyboard(console, page):
    page.set_viewport_size(PHONE)
    assert page.get_by_role("heading", level=1).bounding_box()["width"] > 300
    page.keyboard.press("Control+k")
    expect(page.get_by_role("searchbox", name="Search chats")).to_be_focused()
    page.keyboard.press("Escape")
    expect(console.button("Menu")).to_be_focused()


def test_a_long_message_is_sent_without_a_frame_that_aws_would_refuse(console, page, me, chat, ollama):
    me.ok("PUT", "/api/settings", {"contextSize": 32768})
    page.evaluate("() => { const send = last.send; last.send = (f) => (kept.push(f.length), send.call(last, f)); }")
    hold, text = Hold(), "word " * 8000 + "end"
    say(page, ollama.rounds(["So ", hold, "long."], text=text))
    expect(replies(page).last).to_have_text("So")
    hold.set()
    finished(page, 2)
    me.ok("PUT", "/api/settings", {"contextSize": None})
    expect(box(page)).to_have_value("")
    assert me.history(chat)[2:] == [("user", text, "complete"), ("assistant", "So long.", "complete")]
    assert max(page.evaluate("kept")) < 1000
