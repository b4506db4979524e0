import uuid

from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.client import Socket

ORIGIN = "https://shop.example"


class Channel:
    """A new agent with a web channel."""

    def __init__(self, owner, agent=None, **fields):
        self.owner = owner
        self.agent = owner.ok("POST", "/api/agents", {"name": uuid.uuid4().hex} | (agent or {}))["agent"]["id"]
        new = {"transport": "web", "origins": [ORIGIN]} | fields
        self.id = owner.ok("POST", f"/api/agents/{self.agent}/channels", new)["channel"]["id"]
        self.path = f"/api/channels/{self.id}"

    def token(self, **asked):
        return self.owner.ok("POST", f"{self.path}/tokens", asked)["token"]

    def visit(self, token=None, origin=ORIGIN):
        address = f"ws://{self.owner.base_url.netloc.decode()}/ws?token={token or self.token()}"
        return Socket(connect(address, origin=origin, proxy=None))

    def handshake(self, token=None, origin=ORIGIN):
        try:
            with self.visit(token, origin):
                return 101
        except InvalidStatus as refused:
            return refused.response.status_code

    def say(self, token, *texts):
        with self.visit(token) as socket:
            return [socket.turn(None, text) for text in texts][-1]

    def opened(self, token, previous=None):
        with self.visit(token) as socket:
            socket.send("channel.open", previous=previous)
            [frame] = socket.until("channel.opened")
            return frame["payload"]

    def asked(self, token, previous=None):
        """What the visitor finds that they have written."""
        return [each["content"] for each in self.opened(token, previous)["messages"] if each["role"] == "user"]
