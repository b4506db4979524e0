"""`python -m benchmarks`: Fiko and Open WebUI against one stand-in model, taking turns. Prints a Markdown table."""

import argparse
import asyncio
import re
import statistics
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks import chart, ollamas, scenarios, table
from benchmarks.fiko import Fiko, FikoWithAccounts
from benchmarks.open_webui import OpenWebUI
from benchmarks.server import workplace


async def measure(platforms, chosen, rounds):
    figures = defaultdict(lambda: defaultdict(list))
    async with AsyncExitStack() as stack:
        folder, http = await stack.enter_async_context(workplace())
        ollama_url = stack.enter_context(ollamas.stand_in())
        servers = [kind(folder / kind.__name__, http, ollama_url) for kind in platforms]
        for server in servers:
            stack.callback(server.stop)
            await server.start()  # The first start makes the database, and is not timed.
            for _ in range(rounds):
                server.stop()
                figures["Start to ready, s"][server.name].append(await server.start())
            await server.connect()
            stack.push_async_callback(server.disconnect)
            await scenarios.turns(server, 5)
        for scenario in chosen:
            for server in servers * rounds:
                for name, value in (await scenario(server)).items():
                    figures[name][server.name].append(value)
    return figures


def ratios(figures):
    """By how much each Fiko is ahead of the last platform."""
    for name, by_platform in figures.items():
        *ours, theirs = values = [statistics.median(each) for each in by_platform.values()]
        yield name, values, [own / theirs if "a second" in name else theirs / own for own in ours]


if __name__ == "__main__":
    by_name = {scenario.__name__: scenario for scenario in scenarios.SCENARIOS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="time Fiko only")
    parser.add_argument("--chart", type=Path, help="also draw the ratios, into this SVG file")
    options = parser.parse_args()
    kinds = [Fiko, FikoWithAccounts] if options.alone else [Fiko, FikoWithAccounts, OpenWebUI]
    rows = list(ratios(asyncio.run(measure(kinds, [by_name[name] for name in options.only], options.rounds))))
    table.show(
        ["Work", *(kind.name for kind in kinds), "Fiko is ahead by"],
        *([name, *values, ", ".join(f"{each:.1f}×" for each in ahead)] for name, values, ahead in rows),
    )
    if options.chart:
        options.chart.write_text(chart.svg({re.sub(", (s|ms|kB)$", "", name): ahead for name, _, ahead in rows}))
