"""The stand-in model, taking its time. Chat and embedding share its slots, and a caller that hangs up frees one."""

import argparse
import asyncio
import subprocess
import sys
from pathlib import Path

from aiohttp import web

from benchmarks import stand_in
from local.provision.ports import free_port, is_listening


class SlowModel:
    """Its process, which can be started again on the same port. Times are in seconds."""

    def __init__(self, folder, *, slots, tokens, per_token, per_prompt=0.0, per_passage=0.0):
        self.port, self.journal = free_port(), folder / "model.journal"
        self.url, self.reply = f"http://127.0.0.1:{self.port}", "".join(stand_in.TOKENS[:tokens])
        self._arguments = [self.port, self.journal, slots, tokens, per_token, per_prompt, per_passage]
        self.process = None

    async def start(self):
        self.process = subprocess.Popen([sys.executable, "-m", __name__, *map(str, self._arguments)])
        while not is_listening(self.port):
            assert self.process.poll() is None, "The stand-in model did not start."
            await asyncio.sleep(0.05)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def asked(self):
        """The last word of each message that it has been asked to answer, in any of its lives."""
        return self.journal.read_text().split()


def serve(port, journal, slots, tokens, per_token, per_prompt, per_passage):
    slot, log = asyncio.Semaphore(slots), journal.open("a", buffering=1)

    async def chat(request):
        print(*(await request.json())["messages"][-1]["content"].split()[-1:], file=log)
        async with slot:
            await asyncio.sleep(per_prompt)
            response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
            await response.prepare(request)
            for line in stand_in.LINES[:tokens]:
                await response.write(line)
                await asyncio.sleep(per_token)
            await response.write(stand_in.line("", **stand_in.ENDING))
        return response

    async def embed(request):
        # A passage has about 300 characters.
        passages = sum(map(len, (await request.json())["input"])) / 300
        async with slot:
            await asyncio.sleep(per_passage * passages)
        return await stand_in.embed(request)

    own = {"/api/chat": chat, "/api/embed": embed}
    app = web.Application(client_max_size=2**26)
    app.add_routes(web.route(each.method, each.path, own.get(each.path, each.handler)) for each in stand_in.routes)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None, handler_cancellation=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in {"port": int, "journal": Path, "slots": int, "tokens": int}.items():
        parser.add_argument(name, type=kind)
    for name in ("per_token", "per_prompt", "per_passage"):
        parser.add_argument(name, type=float)
    serve(**vars(parser.parse_args()))
