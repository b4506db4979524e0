"""A reply as Markdown nodes while it is written, for the sockets that ask."""

from collections.abc import Iterator

from chalicelib.core.markdown import tree
from chalicelib.core.markdown.parsing import Growing
from chalicelib.core.markdown.tree import Node
from chalicelib.core.wire import MAX_SOCKET_BYTES, Document, dumps

_ROOM = MAX_SOCKET_BYTES - 4096


class Rendering:
    """An update says: replace the blocks from number `from` on with these."""

    def __init__(self, text: str) -> None:
        self.text = Growing()
        if text:
            self.text.add(text)
        self._blocks: list[Node] = []
        self._finished = 0

    def advance(self, *, is_whole: bool = False) -> list[Document]:
        if not (self.text.is_due or (is_whole and self.text.has_unread)):
            return []
        finished, growing = self.text.read(is_whole=is_whole)
        first, self._finished = self._finished, self._finished + len(finished)
        self._blocks[first:] = map(tree.node, finished + growing)
        return list(self.since(first))

    def since(self, first: int) -> Iterator[Document]:
        batch: list[Node] = []
        room = _ROOM
        for block in self._blocks[first:]:
            size = len(dumps(block)) + 1
            fitted: Node = block if size <= _ROOM else {"type": "omitted"}
            size = size if fitted is block else 32
            if size > room:
                yield {"from": first, "blocks": batch}
                first, batch, room = first + len(batch), [], _ROOM
            batch.append(fitted)
            room -= size
        yield {"from": first, "blocks": batch}
