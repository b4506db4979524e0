"""Server-sent events, read from pieces that may end anywhere."""

from collections.abc import Iterator


class EventStream:
    def __init__(self) -> None:
        # Where to take a broken stream up again, and how long to wait before that.
        self.last_id, self.retry_seconds = "", 1.0
        self._line, self._data, self._id = bytearray(), list[bytes](), ""
        self._is_after_return = False

    def feed(self, piece: bytes) -> Iterator[bytes]:
        """The data of each event that this piece completes."""
        lines = (piece.removeprefix(b"\n") if self._is_after_return else piece).splitlines(keepends=True)
        self._is_after_return = piece.endswith(b"\r")
        for part in lines:
            self._line += part
            if part.endswith((b"\r", b"\n")):
                line, self._line = bytes(self._line).rstrip(b"\r\n"), bytearray()
                if line:
                    self._field(line)
                    continue
                data, self._data, self.last_id = b"\n".join(self._data), [], self._id
                if data.strip():
                    yield data

    def _field(self, line: bytes) -> None:
        name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data.append(value)
        elif name == b"id" and b"\0" not in value:
            self._id = value.decode(errors="replace")
        elif name == b"retry" and value.isdigit() and len(value) < 10:
            self.retry_seconds = int(value) / 1000
