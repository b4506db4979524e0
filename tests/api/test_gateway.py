import pytest

from tests.support.client import refusal
from tests.support.scripted_ollama import CHAT, EMBED, THINKER
from tests.support.server import eventually


@pytest.mark.parametrize(
    "path",
    ["/api/nothing", "/api/conversations//messages", "/api/conversations/%00%2F%ff", "/@gateway/x/@connections/y"],
)
def test_an_unknown_path_is_404(me, path):
    assert refusal(me.get(path)) == (404, "not_found")


@pytest.mark.parametrize("method", ["DELETE", "PATCH", "TRACE"])
def test_a_wrong_method_is_405(me, method):
    response = me.request(method, "/api/settings")
    assert refusal(response) == (405, "bad_request")
    assert response.headers["Allow"] == "GET, PUT"


def test_the_socket_path_needs_an_upgrade(me):
    assert refusal(me.get("/ws")) == (426, "bad_request")


def test_a_request_may_have_6_mb(me):
    limit = 6 * 1024 * 1024
    assert me.post("/api/conversations", content=b"{}".ljust(limit)).status_code == 201
    assert refusal(me.post("/api/conversations", content=b"{}".ljust(limit + 1))) == (413, "too_large")


def test_a_json_file_from_windows_is_read(me):
    saved = '{\r\n  "title": "Café"\r\n}\r\n'.encode("utf-8-sig")
    assert me.post("/api/conversations", content=saved).json()["conversation"]["title"] == "Café"


def test_health_counts_sockets_and_never_calls_the_model(me, ollama):
    calls = len(ollama.calls)
    with me.socket():
        health = me.ok("GET", "/api/health")
    assert (health["status"], health["wsConnections"], health["wsPath"]) == ("ok", 1, "/ws")
    assert health["time"].endswith("Z")
    eventually(lambda: me.ok("GET", "/api/health")["wsConnections"] == 0)
    assert len(ollama.calls) == calls


def test_models_and_system_name_what_is_in_use(me):
    models = me.ok("GET", "/api/models")
    assert (models["defaultModel"], {model["name"]: model["kind"] for model in models["models"]}) == (
        CHAT,
        {CHAT: "chat", EMBED: "embed", THINKER: "chat"},
    )
    system = me.ok("GET", "/api/system")
    features = {feature["key"]: feature for feature in system["features"]}
    assert (features["llm"]["detail"], features["embeddings"]["detail"]) == (CHAT, EMBED)
    assert not system["auth"]["enabled"]
    assert "No key" in system["auth"]["warning"]


def test_openapi_describes_each_route(me):
    operation = me.ok("GET", "/api/openapi.json")["paths"]["/api/conversations/{id}/messages"]["post"]
    assert [parameter["name"] for parameter in operation["parameters"]] == ["id", "wait"]
    assert set(operation["responses"]) == {"200", "202", "default"}
    assert operation["requestBody"]["required"]


@pytest.mark.parametrize(
    ("frame", "code", "reply_to"),
    [
        ("not json", "bad_request", None),
        ("", "bad_request", None),
        ("[1]", "bad_request", None),
        ("[" * 50_000, "bad_request", None),
        (b"{}", "bad_request", None),
        ('{"id": "a"}', "bad_request", "a"),
        ('{"id": "a", "type": "dance"}', "bad_request", "a"),
        ('{"id": {"$ne": 1}, "type": "ping"}', "bad_request", None),
        ('{"id": "a", "type": "text.message", "payload": {"text": "hi"}}', "bad_request", "a"),
        ('{"id": "a", "type": "text.message", "conversationId": {"$ne": 1}}', "bad_request", "a"),
        ('{"id": "a", "type": "text.message", "conversationId": "c", "payload": {"text": " "}}', "bad_request", "a"),
        ('{"id": "a", "type": "text.message", "conversationId": "c", "payload": []}', "bad_request", "a"),
        ('{"type": "ping", "id": "a"}'.ljust(128 * 1024 + 1), "too_large", "a"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_frame_gets_an_error_and_the_socket_stays_open(socket, frame, code, reply_to):
    socket.raw.send(frame)
    [error] = socket.until("error")
    assert (error["payload"]["code"], error.get("replyTo")) == (code, reply_to)
    socket.raw.send('{"type": "ping", "id": "p"}'.ljust(128 * 1024))
    assert socket.until("pong")[0]["replyTo"] == "p"
