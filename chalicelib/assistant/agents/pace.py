"""The rules of a heartbeat, as pure functions of its record and the time."""

from datetime import datetime, timedelta

from chalicelib.assistant.agents.schemas import HeartbeatChange
from chalicelib.core.errors import Conflict, PermissionDenied
from chalicelib.core.wire import Document

FASTER_FOR, FASTER_PER_DAY = timedelta(minutes=60), 3
NEVER_SET: Document = {
    "enabled": False,
    "intervalMinutes": 60,
    "tasks": [],
    "nextAt": None,
    "faster": None,
    "spedUpAt": [],
}


def is_one_off(task: str) -> bool:
    return task.lower().startswith("once:")


def faster(heartbeat: Document, now: datetime) -> Document | None:
    """A speed-up ends by arithmetic. Nothing has to run for it to end."""
    boost: Document | None = heartbeat["faster"]
    return boost if boost and now < boost["until"] else None


def following(heartbeat: Document, now: datetime) -> datetime:
    """Counted from now, so that missed ticks do not pile up."""
    if (boost := faster(heartbeat, now)) and (soon := now + timedelta(minutes=boost["minutes"])) <= boost["until"]:
        return soon
    return now + timedelta(minutes=heartbeat["intervalMinutes"])


def set_by_person(heartbeat: Document, change: HeartbeatChange, now: datetime) -> Document:
    ends_boost = {"faster": None} if change.interval_minutes else {}
    return _settled(heartbeat, heartbeat | change.model_dump(by_alias=True, exclude_none=True) | ends_boost, now)


def set_by_agent(heartbeat: Document, change: HeartbeatChange, now: datetime, *, in_a_persons_turn: bool) -> Document:
    """The danger is the loop of a tick that quickens itself, not the edit."""
    minutes, values = change.interval_minutes, change.model_dump(by_alias=True, exclude_none=True)
    if not in_a_persons_turn and values.keys() - {"tasks"}:
        raise PermissionDenied("In its own tick an agent may change its tasks, but not its pace or whether it is on.")
    if change.enabled and not heartbeat["enabled"] and not (heartbeat | values)["tasks"]:
        raise Conflict("A heartbeat with no tasks is not switched on. Give its tasks, if the user asked for a timer.")
    if minutes is None or minutes >= heartbeat["intervalMinutes"]:
        return set_by_person(heartbeat, change, now)
    recent = [moment for moment in heartbeat["spedUpAt"] if now - moment < timedelta(days=1)]
    if len(recent) >= FASTER_PER_DAY:
        raise Conflict(f"An agent may speed itself up {FASTER_PER_DAY} times in 24 hours. A person can set the pace.")
    boost = {"faster": {"minutes": minutes, "until": now + FASTER_FOR}, "spedUpAt": [*recent, now]}
    return _settled(heartbeat, heartbeat | values | {"intervalMinutes": heartbeat["intervalMinutes"]} | boost, now)


def struck_out(heartbeat: Document, done: list[str], now: datetime) -> Document:
    tasks = [task for task in heartbeat["tasks"] if not (is_one_off(task) and task in done)]
    return _settled(heartbeat, heartbeat | {"tasks": tasks}, now)


def _settled(before: Document, after: Document, now: datetime) -> Document:
    if before["tasks"] and not after["tasks"]:
        after = after | {"faster": None}  # It stays on, at its usual pace.
    is_same_pace = all(before[name] == after[name] for name in ("enabled", "intervalMinutes", "faster"))
    if is_same_pace:
        return after
    return after | {"nextAt": following(after, now) if after["enabled"] else None}
