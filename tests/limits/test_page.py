"""Every row of docs/limits.md has a test, and its mark tells the truth about that test."""

from pathlib import Path
from pkgutil import resolve_name

import pytest

from tests.limits import test_functions, test_jobs
from tests.limits.page import ROWS, limit, marked

TESTS = Path(__file__).parents[1]

# Tried from both sides among their feature's tests. Each has its constant, unless it is a setting.
ELSEWHERE = {
    "A client that takes nothing of what waits for it": (
        "test_a_connection_is_cut_only_once_its_client_has_taken_nothing_for_a_while",
        "local.emulator.stalls:SECONDS",
    ),
    "Attempts at a job": ("test_a_failing_job_backs_off_and_ends_as_a_dead_letter", "adapters.queues:MAX_ATTEMPTS"),
    "Requests and frames, by account; its keys count apart": (
        "test_the_general_limit_is_shared_by_processes_and_is_for_each_caller",
        None,
    ),
    "A visitor's messages": ("test_limits", None),
    "Memories of a person": ("test_the_limit_and_sameness_hold_under_concurrent_writes", None),
    "A person's runs at once": ("test_the_limit_is_per_person_and_exact_across_processes", None),
    "A run's time": ("test_a_run_that_takes_too_long_fails_by_name", None),
    "A heartbeat's speed-ups in a day": (
        "test_a_speed_up_is_bounded_and_an_emptied_list_ends_it",
        "assistant.agents.pace:FASTER_PER_DAY",
    ),
    "Workers, and their idle time and life": ("test_a_worker_serves_one_person_and_holds_nothing_of_fiko", None),
    "A worker's message": (
        "test_the_largest_message_is_taken_and_a_larger_one_refused",
        "abilities.hands.parts:MAX_MESSAGE_BYTES",
    ),
    "A recording's length": ("test_the_length_limit_from_both_sides", "abilities.voice.schemas:MAX_SECONDS"),
    "A recording": ("test_the_size_limit_from_both_sides", "abilities.voice.schemas:MAX_BYTES"),
    "A socket's recordings that await their words": (
        "test_a_slow_engine_holds_up_nothing_and_its_queue_is_bounded",
        "abilities.voice.recordings:MAX_WAITING",
    ),
    "Webhooks of a team": ("test_the_limits_hold", "system.notifications.schemas:MAX_WEBHOOKS"),
    "Tabs": ("test_the_oldest_tabs_are_closed_even_if_many_open_at_once", "local.hands.browser:_MAX_TABS"),
    "The browser's WebSockets": ("test_a_websocket_past_the_limit_is_closed", "local.hands.network:_MAX_SOCKETS"),
    "Chunks of a recording": ("test_the_limit_on_chunks_from_both_sides", "abilities.voice.schemas:MAX_CHUNKS"),
    "A chunk's audio": ("test_a_chunk_of_the_stated_size_fits_a_message", "abilities.voice.clips:MAX_BYTES"),
}
# MongoDB deletes these itself, up to a minute late.
FIGURE_ONLY = {"The log of deliveries": "system.notifications.schemas:LOG_DAYS"}
CONSTANTS = FIGURE_ONLY | {what: constant for what, (_, constant) in ELSEWHERE.items() if constant}


def text_of(pattern):
    return "".join(path.read_text() for path in TESTS.glob(pattern))


def test_each_row_has_a_test():
    here, everywhere = text_of("limits/test_*.py"), text_of("*/test_*.py")
    assert [what for what in ROWS if f'"{what}"' not in here] == []
    assert [what for what, (test, _) in ELSEWHERE.items() if what not in ROWS or f"def {test}(" not in everywhere] == []


def test_the_marks_are_true():
    assert (marked("†"), marked("‡")) == (FIGURE_ONLY.keys(), test_functions.SCALED.keys() | test_jobs.SCALED)


@pytest.mark.parametrize("what", CONSTANTS)
def test_the_figure_is_the_codes(what):
    name = CONSTANTS[what]
    value = resolve_name(name if name.startswith("local.") else f"chalicelib.{name}")
    assert value == limit(what)
