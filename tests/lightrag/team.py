from tests.support.scripted_lightrag import KEY
from tests.support.server import eventually


class Team:
    """A team's owner, and the administrator who sets its server."""

    def __init__(self, admin, owner):
        self.admin, self.owner, self.id = admin, owner, owner.team
        self.path = f"/api/admin/teams/{self.id}/knowledge"

    def connect(self, url, key=KEY):
        return self.admin.put(self.path, json={"url": url, "apiKey": key})

    @property
    def backend(self):
        return self.admin.ok("GET", self.path)

    def copy(self, document):
        return self.owner.ok("GET", f"/api/knowledge/{document['id']}")["document"]["lightrag"] or {}

    def copied(self, document, status="ready"):
        eventually(lambda: self.copy(document).get("status") == status, 40)
        return document

    def hits(self, query, **options):
        return self.owner.ok("POST", "/api/knowledge/search", {"query": query, "limit": 20} | options)["items"]

    def found(self, query, **options):
        return " | ".join(hit["text"] for hit in self.hits(query, **options))
