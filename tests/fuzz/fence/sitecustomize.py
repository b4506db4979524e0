"""Python loads this first in a fuzzed process, which then reaches only the loopback ports in `FUZZ_PORTS`."""

import os
import sys

PORTS = {int(port) for port in os.environ["FUZZ_PORTS"].split()}


def fence(event, arguments):
    match event, arguments:
        case "socket.getaddrinfo" | "socket.gethostbyname" | "socket.gethostbyaddr", (host, *_):
            is_allowed = host == "127.0.0.1"
        case "socket.connect" | "socket.sendto", (_, address):
            is_allowed = address[0] == "127.0.0.1" and address[1] in PORTS
        case "subprocess.Popen", _:
            is_allowed = False  # A browser would be outside the fence.
        case _:
            return
    if not is_allowed:
        raise PermissionError(13, "fenced in by the test")


sys.addaudithook(fence)
