import uuid

from standardwebhooks import Webhook

from tests.support.server import eventually


class Hook:
    """A new webhook of the client's team, with a path of its own on the site."""

    def __init__(self, client, site, events=("run.finished",), **fields):
        self.client, self.site, self.target = client, site, f"/{uuid.uuid4().hex}"
        made = client.ok("POST", "/api/webhooks", {"url": site.url + self.target, "events": list(events)} | fields)
        self.id, self.secret = made["webhook"]["id"], made["secret"]
        self.path = f"/api/webhooks/{self.id}"

    def __getitem__(self, field):
        return self.client.ok("GET", self.path)["webhook"][field]

    @property
    def requests(self):
        return [request for request in self.site.requests if request.target == self.target]

    def answers(self, status, **headers):
        self.site.on(self.target, status=status, headers=headers)

    def verified(self, request, secret=None):
        return Webhook(secret or self.secret).verify(request.body, dict(request.headers))

    def heard(self, count):
        """The payloads, once that many have come."""
        eventually(lambda: len(self.requests) >= count)
        return [self.verified(request) for request in self.requests]

    def log(self, **query):
        return self.client.ok("GET", f"{self.path}/deliveries", params=query)["items"]

    def settled(self, delivery=None, attempts=1):
        """A delivery, by default the newest, once that attempt has its outcome."""

        def look():
            found = next((each for each in self.log() if delivery in (None, each["id"])), None)
            return found and found["attempts"] >= attempts and (found["error"] or found["responseStatus"]) and found

        return eventually(look)

    def test(self):
        return self.settled(self.client.ok("POST", f"{self.path}/test")["delivery"]["id"])
