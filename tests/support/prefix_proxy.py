"""A reverse proxy on loopback that serves one upstream under a path, WebSockets included."""

import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class PrefixProxy(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, prefix):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.prefix, self.upstream_port, self.strays = prefix, None, []
        self.url = f"http://127.0.0.1:{self.server_address[1]}{prefix}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(StreamRequestHandler):
    """One request a connection, so that only its first line needs rewriting."""

    def handle(self):
        head = []
        while line := self.rfile.readline().decode("latin-1").strip():
            head.append(line)
        if not head:
            return
        method, target, version = head[0].split()
        if not f"{target}/".startswith(f"{self.server.prefix}/"):
            self.server.strays.append(target)
            return
        headers = [line for line in head[1:] if line.lower() != "connection: keep-alive"]
        if "Connection: Upgrade" not in headers:
            headers.append("Connection: close")
        first = f"{method} {target.removeprefix(self.server.prefix) or '/'} {version}"
        with socket.create_connection(("127.0.0.1", self.server.upstream_port)) as upstream:
            upstream.sendall("\r\n".join([first, *headers, "X-Forwarded-For: 127.0.0.1", "", ""]).encode("latin-1"))
            threading.Thread(target=_pump, args=(self.rfile.read1, upstream), daemon=True).start()
            _pump(upstream.recv, self.connection)


def _pump(read, sink):
    with suppress(OSError, ValueError):
        while data := read(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
