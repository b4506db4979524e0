"""A site with Fiko's widget on it. docs/widget.md says how to run it."""

import html
import json
import os
import secrets
import sys
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from urllib.parse import parse_qs, urlsplit
from urllib.request import Request, urlopen

FIKO = os.environ.get("FIKO_URL", "http://127.0.0.1:8080").rstrip("/")
CHANNEL = os.environ.get("FIKO_CHANNEL") or sys.exit("Set FIKO_CHANNEL to the channel's id.")
TOKEN_SECONDS = int(os.environ.get("TOKEN_SECONDS", "900"))
SOCKET = os.environ.get("FIKO_WS_URL", FIKO.replace("http", "ws", 1))
PAGE = Template(Path(__file__).with_name("page.html").read_text("utf-8"))
MAX_BODY = 8192

people: dict[str, str] = {}  # by their session's cookie


def token_for(person: str | None, renew: str | None) -> bytes:
    """The one part that your own site needs. The key stays here, and only your session says who the person is."""
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("FIKO_TOKEN"):
        headers["Authorization"] = f"Bearer {key}"
    if key := os.environ.get("FIKO_API_KEY"):
        headers["X-Fiko-Auth"] = key
    asked = json.dumps({"externalId": person, "renew": renew, "ttlSeconds": TOKEN_SECONDS}).encode()
    with urlopen(Request(f"{FIKO}/api/channels/{CHANNEL}/tokens", asked, headers), timeout=15) as answer:
        return bytes(answer.read())


class Site(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path != "/":
            self.send_error(404)
            return
        person, nonce = people.get(self.session()), secrets.token_urlsafe()
        shown = {"signed_in": "" if person else "hidden", "signed_out": "hidden" if person else ""}
        page = PAGE.substitute(shown, fiko=html.escape(FIKO), person=html.escape(person or ""), nonce=nonce)
        socket = "{0.scheme}://{0.netloc}".format(urlsplit(SOCKET))
        policy = (
            f"default-src 'none'; script-src {FIKO}/; style-src {FIKO}/ 'nonce-{nonce}'; img-src data:; "
            f"connect-src 'self' {socket}; require-trusted-types-for 'script'"
        )
        self.answer(200, {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": policy}, page.encode())

    def do_POST(self) -> None:
        try:
            length = int(self.headers.get("Content-Length", "0"))
            if not 0 <= length <= MAX_BODY:
                self.send_error(413)
                return
            body = self.rfile.read(length).decode()
            if self.path == "/fiko-token":
                token = token_for(people.get(self.session()), json.loads(body).get("renew"))
                self.answer(200, {"Content-Type": "application/json"}, token)
            elif self.path == "/session":
                self.change_person(parse_qs(body).get("name", [""])[0].strip())
            else:
                self.send_error(404)
        except (ValueError, AttributeError):
            self.send_error(400, "The body is malformed")
        except OSError as error:
            self.log_error("Fiko gave no token: %s", error)
            self.send_error(502)

    def change_person(self, name: str) -> None:
        """A toy: it believes any name, and with none it signs out."""
        people.pop(self.session(), None)
        session = secrets.token_urlsafe()
        if name:
            people[session] = name
        self.answer(303, {"Location": "/", "Set-Cookie": f"shop={session}; HttpOnly; SameSite=Lax; Path=/"})

    def session(self) -> str:
        cookie = SimpleCookie(self.headers.get("Cookie", "")).get("shop")
        return cookie.value if cookie else ""

    def answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body)), "Cache-Control": "no-store"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8090"))), Site)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
