"""As much of a LightRAG server as Fiko uses. tests/lightrag/test_contract.py holds it against the real one."""

import re

from tests.support.web_server import WebServer, reply

KEY = "the-graph-servers-key"
RELATION = r"([A-Z]\w+) mentors ([A-Z]\w+)"


class ScriptedLightrag(WebServer):
    """`outcome` is the status that new texts get. While `trouble` is set, it answers every request."""

    def __init__(self):
        super().__init__()
        self.documents, self.outcome, self.is_busy, self.trouble = {}, "processed", False, None
        self.more_entities = []
        self.otherwise = self._answer

    def holds(self, word):
        return any(word in each["text"] for each in list(self.documents.values()))

    @property
    def questions(self):
        return [request.json["query"] for request in self.requests if request.target == "/query/data"]

    def keep(self, name, text):
        error = "the model is gone" if self.outcome == "failed" else None
        record = {"id": f"doc-{name}", "file_path": name, "status": self.outcome, "error_msg": error, "text": text}
        self.documents[record["id"]] = record

    def _answer(self, request):
        if self.trouble:
            return self.trouble(request)
        if request.headers["X-API-Key"] != KEY:
            return reply({"detail": "Invalid API Key"}, 403)
        return {
            ("POST", "/documents/text"): self._add,
            ("POST", "/documents/paginated"): self._list,
            ("DELETE", "/documents/delete_document"): self._delete,
            ("POST", "/query/data"): self._query,
        }[request.method, request.target](request.json)

    def _add(self, body):
        if f"doc-{body['file_source']}" in self.documents:
            return reply({"detail": "It is there already."}, 409)
        self.keep(body["file_source"], body["text"])
        return reply({"status": "success"})

    def _list(self, body):
        found, end = [each for _, each in sorted(self.documents.items())], body["page"] * body["page_size"]
        pagination = {"total_count": len(found), "has_next": end < len(found)}
        return reply({"documents": found[end - body["page_size"] : end], "pagination": pagination})

    def _delete(self, body):
        for key in [] if self.is_busy else body["doc_ids"]:
            self.documents.pop(key, None)
        return reply({"status": "busy" if self.is_busy else "deletion_started"})

    def _query(self, body):
        words = set(re.findall(r"\w{4,}", body["query"].lower()))
        indexed = [each for each in list(self.documents.values()) if each["status"] == "processed"]
        found = [each for each in indexed if any(word in each["text"].lower() for word in words)]
        chunks = [{"content": each["text"], "file_path": each["file_path"]} for each in found]
        relations = [
            {"src_id": a, "tgt_id": b, "description": f"{b} learns from {a}.", "file_path": each["file_path"]}
            for each in found
            for a, b in re.findall(RELATION, each["text"])
        ]
        data = {"chunks": chunks, "relationships": relations, "entities": self.more_entities}
        return reply({"status": "success", "data": data} if found else {"status": "failure", "data": {}})
