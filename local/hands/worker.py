"""One errand's process. It ends when its socket closes, its browser dies or its time is up, and leaves nothing."""

import asyncio
import os
import shutil
import signal
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from chalicelib.abilities.hands.catalog import ABILITIES
from chalicelib.adapters.address_guard import Reach
from local.hands import browser, server, transport
from local.hands.briefing import VARIABLE, Briefing
from local.hands.scratch import Scratch


async def _work(briefing: Briefing) -> None:
    async with AsyncExitStack() as stack:
        scratch, chromium = Scratch(Path(briefing.home, "scratch")), None
        over = asyncio.Event()
        if any(ABILITIES[name].needs_browser for name in briefing.tools):
            reach = Reach(hosts=briefing.allowed_hosts)
            chromium = await stack.enter_async_context(browser.launch(briefing.chromium, reach, scratch))
            over = chromium.died
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, over.set)
        loop.call_later(briefing.seconds, over.set)
        read, write = await stack.enter_async_context(transport.dial(briefing.socket_url, briefing.token))
        mcp = server.build(briefing.tools, scratch, chromium)
        serving = asyncio.create_task(mcp.run(read, write, mcp.create_initialization_options()))
        serving.add_done_callback(lambda _task: over.set())
        await over.wait()
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving


def main() -> None:
    # Taken out of the environment, so that the browser does not inherit the token.
    briefing, code = Briefing.model_validate_json(os.environ.pop(VARIABLE)), 0
    try:
        asyncio.run(_work(briefing))
    except Exception as error:
        # The launcher gives the last line as the reason.
        print(" ".join(str(error).split()) or type(error).__name__, file=sys.stderr, flush=True)
        code = 1
    finally:
        shutil.rmtree(briefing.home, ignore_errors=True)
    # A page's request may still be waiting on a thread, which an ordinary exit would sit out.
    os._exit(code)


if __name__ == "__main__":
    main()
