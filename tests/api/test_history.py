"""Stored replies as nodes, search, editing, regenerating and export."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalicelib.assistant.conversations.search import snippet
from chalicelib.core.folding import fold
from chalicelib.core.markdown.tree import nodes
from tests.support.agents import Agent
from tests.support.client import Client, refusal
from tests.support.scripted_ollama import THINKER, Hold, Refuse, calls
from tests.support.server import eventually

CONFLICT = (409, "conflict")
NOW = calls(("fiko.now", {}))


def listed(me, chat, **query):
    return me.ok("GET", f"/api/conversations/{chat}/messages", params=query)


def said(me, chat):
    return [content for _, content, _ in me.history(chat)]


def found(me, text, **query):
    return me.ok("GET", "/api/conversations", params={"q": text, **query})["items"]


def again(me, chat, **body):
    return me.post(f"/api/conversations/{chat}/regenerate?wait=true", json=body)


def read_by_model(ollama):
    return [message["content"] for message in ollama.calls[-1].body["messages"][1:]]


def store_replies(fiko, chat, contents):
    owner = fiko.db.conversations.find_one_and_update({"_id": chat}, {"$set": {"seq": len(contents)}})
    common = {key: owner[key] for key in ("teamId", "userId", "createdAt")} | {"conversationId": chat}
    fiko.db.messages.insert_many(
        common | {"_id": f"{chat}_{seq}", "seq": seq, "role": "assistant", "status": "complete", "content": content}
        for seq, content in enumerate(contents, 1)
    )


def exported(me, chat, form):
    parts, cursor = [], ""
    while cursor is not None:
        parts.append(me.get(f"/api/conversations/{chat}/export", params={"format": form, "cursor": cursor}))
        assert parts[-1].status_code == 200
        cursor = parts[-1].headers.get("X-Next-Cursor")
    return parts


def headings(markdown):
    return ["".join(node["children"]) for node in nodes(markdown) if node["type"] == "heading"]


def test_replies_have_blocks_only_when_asked(me, chat, ollama):
    me.ask(chat, ollama.script("# Hi\n\n**there**"))
    question, reply = listed(me, chat, blocks=True)["items"]
    assert ("blocks" in question, reply["blocks"]) == (False, nodes("# Hi\n\n**there**"))
    assert "blocks" not in listed(me, chat)["items"][1]


def test_a_reply_of_too_many_nodes_comes_without_them_and_paging_goes_on(me, chat, fiko):
    store_replies(fiko, chat, ["older", "a\n\n" * 166_666, "newer"])
    first = listed(me, chat, blocks=True)
    assert [(len(each["content"]), "blocks" in each) for each in first["items"]] == [(499_998, False), (5, True)]
    assert listed(me, chat, blocks=True, cursor=first["nextCursor"])["items"][0]["blocks"] == nodes("older")


def test_search_finds_parts_of_words_in_titles_messages_and_threads(me, stranger, ollama):
    titled, talked, agent = me.conversation(title="İSTANBUL trip"), me.conversation(title="Other"), Agent(me)
    me.ask(talked, "istanbul?")
    reply = me.ask(talked, ollama.script("ß " * 900 + "Go to\nİstanbul. " + "z" * 300)).json()["reply"]
    me.ask(agent.thread, "Stânbul")
    me.ask(me.conversation(), "Ankara")
    thread, by_message, by_title = found(me, "STANB")
    assert (thread["agentId"], by_message["id"], by_title["id"]) == (agent.id, talked, titled)
    assert (by_message["match"]["messageId"], "match" in by_title) == (reply["id"], False)
    assert "ß Go to İstanbul. z" in by_message["match"]["snippet"] and len(by_message["match"]["snippet"]) < 160
    assert [each["id"] for each in found(me, "stanb", limit=1, offset=1) + found(me, "to  ıstan")] == [talked] * 2
    assert found(stranger, "stanb") == found(me, ".*") == found(me, "(\0") == []
    assert found(me, " ") == me.ok("GET", "/api/conversations")["items"]


def test_search_goes_on_past_its_first_batch(me, chat, fiko):
    me.ask(chat, "needle")
    old = fiko.db.conversations.find_one({"_id": chat})
    newer = {"title": "hay", "updatedAt": datetime.now(UTC) + timedelta(seconds=1)}
    fiko.db.conversations.insert_many(old | newer | {"_id": f"{chat}_{n}"} for n in range(600))
    assert [each["id"] for each in found(me, "needle")] == [chat]
    assert len(found(me, "hay", offset=560)) == 40


@given(st.text("aßİé\u0301ﬁ漢 \n", max_size=30), st.integers(0, 100), st.sampled_from(["Çöp", "STRAẞE", "x \n y"]))
def test_a_snippet_holds_its_match(around, times, word):
    assert fold(word) in fold(snippet(f"{around * times}{word} {around}", fold(word)))


def test_messages_of_the_first_format_are_found_after_a_restart(make_fiko):
    fiko = make_fiko().start()
    with Client(fiko) as me:
        store_replies(fiko, me.conversation(), ["Eski Çarşı", *["other"] * 450])
    fiko.stop()
    fiko.db.meta.update_one({"_id": "format"}, {"$set": {"version": 1}})
    with Client(fiko.start()) as me:
        assert found(me, "carsi")[0]["match"]["snippet"] == "Eski Çarşı"
    assert fiko.db.messages.count_documents({"folded": None}) == 0


def test_an_edit_takes_the_place_of_the_last_exchange(me, chat, socket, ollama):
    me.ask(chat, "first")
    wrong = me.ask(chat, "mistake").json()["message"]["id"]
    hold = Hold()
    socket.send("text.message", chat, text=(text := ollama.script("bet", hold, "ter")), replaces=wrong)
    socket.until("assistant.text.delta")
    assert said(me, chat) == read_by_model(ollama) == ["first", "You said: first", text]
    hold.set()
    socket.until()
    assert (said(me, chat)[2:], found(me, "mistake")) == ([text, "better"], [])


@pytest.mark.parametrize(("title", "after"), [(None, "right"), ("Mine", "Mine")])
def test_only_a_title_that_came_from_the_message_follows_its_edit(me, title, after):
    chat = me.conversation(title=title)
    me.ask(chat, "right", replaces=me.ask(chat, "wrong").json()["message"]["id"])
    assert me.ok("GET", f"/api/conversations/{chat}")["conversation"]["title"] == after


def test_regenerating_streams_a_reply_in_place_of_the_earlier_one(me, chat, socket, ollama, fiko):
    hold = Hold()
    text = ollama.rounds(["earlier"], ["la", hold, "ter"], ["third"])
    question = me.ask(chat, text).json()["message"]
    socket.send("conversation.regenerate", chat, blocks=True)
    assert socket.until("assistant.text.delta").one("assistant.thinking")["userMessageId"] == question["id"]
    assert said(me, chat) == read_by_model(ollama) == [text]
    assert found(me, "earlier") == []
    assert refusal(again(me, chat)) == refusal(me.ask(chat, "x", replaces=question["id"])) == CONFLICT
    hold.set()
    assert socket.until().all("assistant.blocks")[-1]["blocks"] == nodes("later")
    assert said(me, chat) == [text, "later"]
    answer = again(me, chat, model=THINKER).json()
    assert (answer["message"], answer["reply"]["model"]) == (question, THINKER)
    me.ask(chat, "next")
    assert read_by_model(ollama) == [text, "third", "next"]
    assert fiko.db.messages.count_documents({"conversationId": chat}) == 4


def test_regenerating_a_failed_turn_clears_its_error(me, chat, ollama):
    me.ask(chat, ollama.rounds([Refuse(400, "one")], [Refuse(400, "two")], ["fine"]))
    assert refusal(again(me, chat))[1] == "llm_error"
    assert "two" in listed(me, chat)["items"][0]["error"]["message"]
    assert again(me, chat).json()["reply"]["content"] == "fine"
    assert "error" not in listed(me, chat)["items"][0]


def test_a_regeneration_that_fails_leaves_all_as_it_was(me, chat, ollama):
    me.ask(chat, ollama.rounds(["kept"], ["half", {"error": "broke"}], ["new"]))
    before = listed(me, chat)
    assert refusal(again(me, chat))[1] == "llm_error"
    assert listed(me, chat) == before
    assert again(me, chat).json()["reply"]["content"] == "new"


@pytest.mark.parametrize(("tools", "words", "left"), [([], [], "kept"), ([[NOW]], [], "kept"), ([], ["new"], "new")])
def test_a_stopped_regeneration_counts_only_from_its_first_word(me, chat, socket, ollama, tools, words, left):
    hold = Hold()
    me.ask(chat, text := ollama.rounds(["kept"], *tools, [*words, hold]))
    socket.send("conversation.regenerate", chat)
    socket.until("assistant.text.delta" if words else "assistant.thinking")
    assert hold.reached.wait(10)
    socket.send("conversation.cancel", chat)
    socket.until()
    assert said(me, chat) == [text, left]


def test_a_regeneration_that_fails_after_a_change_keeps_both_records(me, chat, ollama):
    save = calls(("memory.save", {"content": "I keep bees."}))
    me.ask(chat, text := ollama.rounds(["kept"], [save], [Refuse(400, "no")], ["new"]))
    again(me, chat)
    assert me.history(chat)[1:] == [("assistant", "kept", "complete"), ("assistant", "", "stopped")]
    again(me, chat)
    assert said(me, chat) == [text, "new"]


def test_a_regeneration_whose_worker_dies_gives_the_earlier_reply_back(make_fiko, ollama):
    fiko, hold = make_fiko().start(), Hold()
    with Client(fiko) as me:
        me.ask(chat := me.conversation(), text := ollama.rounds(["kept"], ["half", hold]))
        assert me.post(f"/api/conversations/{chat}/regenerate").status_code == 202
        assert hold.reached.wait(10)
    fiko.kill()
    fiko.db.conversations.update_one({"_id": chat}, {"$set": {"turn.aliveAt": datetime(2020, 1, 1, tzinfo=UTC)}})
    with Client(fiko.start()) as me:
        me.ok("POST", f"/api/conversations/{chat}/cancel")
        eventually(lambda: said(me, chat) == [text, "kept"])


def test_only_ones_own_last_message_can_be_taken_back(me, chat):
    assert refusal(again(me, chat)) == CONFLICT
    first, last = me.ask(chat, "one").json(), me.ask(chat, "two").json()
    for wrong in (first["message"]["id"], last["replyId"], "nothing", ""):
        assert refusal(me.ask(chat, "edit", replaces=wrong)) == CONFLICT
    assert (len(said(me, chat)), me.state(chat)) == (4, "idle")


def test_nothing_before_a_reset_is_taken_back(me):
    agent = Agent(me)
    asked = me.ask(agent.thread, "one").json()["message"]["id"]
    me.ok("POST", f"{agent.path}/thread/reset")
    assert refusal(again(me, agent.thread)) == refusal(me.ask(agent.thread, "x", replaces=asked)) == CONFLICT
    me.ask(agent.thread, "two")
    assert again(me, agent.thread).status_code == 200


def test_a_ticks_message_is_not_found_exported_or_answered_again(me, fiko):
    agent = Agent(me)
    me.ask(agent.thread, "hidden")
    fiko.db.messages.update_one({"conversationId": agent.thread, "role": "user"}, {"$set": {"isTick": True}})
    assert refusal(again(me, agent.thread)) == CONFLICT
    [part] = exported(me, agent.thread, "json")
    assert [each["role"] for each in part.json()["messages"]] == ["assistant"]
    fiko.db.messages.delete_one({"conversationId": agent.thread, "role": "assistant"})
    assert found(me, "hidden") == []


def settle(fiko, chat):
    eventually(lambda: "tending" not in fiko.db.conversations.find_one({"_id": chat}))


def test_no_summary_knows_the_exchange_that_may_be_replaced(me, chat, ollama, fiko, monkeypatch):
    def summary(call):
        seen = [each["content"].split()[0] for each in call.body["messages"] if each["role"] == "user"]
        return [json.dumps({"answer": " ".join(seen)})]

    monkeypatch.setattr(ollama, "structured", summary)
    for number in range(20):
        last = me.ask(chat, f"mark{number}. {'x' * 2100}").json()["message"]["id"]
        settle(fiko, chat)
        if "compacted" in fiko.db.conversations.find_one({"_id": chat}):
            break
    me.ask(chat, "edited", replaces=last)
    prompt = read_by_model(ollama)
    assert prompt[0].startswith("Summary of the earlier conversation:\nmark0.")
    assert f"mark{number}." not in str(prompt)


def test_nothing_is_learned_from_a_replaced_message_or_twice_from_one(me, chat, ollama, fiko, monkeypatch):
    hold = Hold()
    monkeypatch.setattr(ollama, "structured", lambda _call: [hold, '{"label": "personal fact"}'])
    wrong = me.ask(chat, "I keep wasps.").json()["message"]["id"]
    assert hold.reached.wait(10)
    me.ask(chat, "I keep bees.", replaces=wrong)
    hold.set()
    settle(fiko, chat)
    [memory] = me.ok("GET", "/api/memories")["items"]
    assert memory["content"] == "I keep bees."
    me.ok("DELETE", f"/api/memories/{memory['id']}")
    again(me, chat)
    settle(fiko, chat)
    assert me.memories() == []


def test_an_export_holds_messages_tool_runs_sources_and_errors(me, ollama):
    chat = me.conversation(title='Çay\r\n# "../<b>*x*')
    me.document("Bees dance to give directions.", title="Hive notes")
    search = calls(("knowledge.search", {"query": "bees dance"}))
    me.ask(chat, ollama.rounds([search], ["````py\nleft open"]))
    me.ask(chat, ollama.rounds([Refuse(400, "broke")], text="<!-- left open"))
    me.ask(chat, "last")
    [data], [text] = exported(me, chat, "json"), exported(me, chat, "markdown")
    assert data.json() == me.ok("GET", f"/api/conversations/{chat}") | {"messages": listed(me, chat)["items"]}
    assert headings(text.text) == ['Çay # "../<b>*x*', "User", "Assistant", "User", "User", "Assistant"]
    for part in ("**Tool:** knowledge.search", '"query": "bees dance"', "**Source:** Hive notes", "> Bees", "broke"):
        assert part in text.text
    assert text.headers["Content-Type"] == "text/markdown; charset=utf-8"
    disposition = "attachment; filename=\"cay-b-x.md\"; filename*=UTF-8''%C3%87ay-%23-b-x.md"
    assert text.headers["Content-Disposition"] == disposition


def test_a_large_conversation_is_exported_whole_in_parts(me, chat, fiko):
    contents = [f"{number}" + 'ç"' * 249_000 for number in range(9)]
    store_replies(fiko, chat, contents)
    parts = exported(me, chat, "json")
    assert len(parts) > 2 and [each["content"] for part in parts for each in part.json()["messages"]] == contents
    text = "".join(part.text for part in exported(me, chat, "markdown"))
    assert [line for line in text.split("\n") if "ç" in line] == contents
    assert [line for line in text.split("\n") if line.startswith("# ")] == ["# New conversation"]


def test_an_export_refuses_bad_queries_and_is_described(me, chat):
    for query in ("format=pdf", "cursor=nonsense"):
        assert refusal(me.get(f"/api/conversations/{chat}/export?{query}")) == (400, "bad_request")
    assert exported(me, chat, "markdown")[0].text == "# New conversation\n"
    described = me.ok("GET", "/api/openapi.json")["paths"]["/api/conversations/{id}/export"]["get"]
    assert set(described["responses"]["200"]["content"]) == {"text/markdown", "application/json"}
