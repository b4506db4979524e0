import logging

from chalicelib.adapters import mongo
from chalicelib.core.errors import FikoError

log = logging.getLogger("fiko")


def is_database_down(error: Exception) -> bool:
    return mongo.is_unreachable(error)


def explain(error: Exception) -> FikoError:
    """Any exception as an error that a caller may read. What was not foreseen goes to the log, and only there."""
    known = error if isinstance(error, FikoError) else mongo.translate(error)
    if known is None:
        log.error("Unexpected error", exc_info=error)
    return known or FikoError("Something went wrong inside Fiko. The server's log has the cause.")
