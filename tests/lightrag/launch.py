"""Runs in LightRAG's environment: its own server, with a tokenizer that needs no download in tiktoken's place."""

import functools

from lightrag.api import lightrag_server
from lightrag.utils import Tokenizer


class Characters:
    def encode(self, text, **_):
        return list(map(ord, text))

    def decode(self, tokens):
        return "".join(map(chr, tokens))


lightrag_server.LightRAG = functools.partial(lightrag_server.LightRAG, tokenizer=Tokenizer("characters", Characters()))
lightrag_server.main()
