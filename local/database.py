"""Getting to the database: the one in `MONGO_URI`, or else the private one."""

from contextlib import ExitStack

from chalicelib.core import leases, wakeups
from chalicelib.core.config import config, override
from local.provision import mongod
from local.provision.folders import data_dir
from local.provision.progress import Progress


def launch(stack: ExitStack, progress: Progress, *, is_shared: bool = False) -> mongod.PrivateMongo | None:
    """Start the private mongod, unless there is a `MONGO_URI`. It stops with the stack; `wait()` for it before use."""
    if config().mongo_uri:
        return None
    mongo = mongod.PrivateMongo(data_dir())
    stack.callback(mongo.stop)
    mongo.launch(progress)
    override(MONGO_URI=mongo.uri)
    leases.void_earlier()
    if not is_shared:
        wakeups.serve_alone()
    return mongo


def reach(stack: ExitStack) -> None:
    """For a short command: it shares a running Fiko's database, or runs it for as long as the command takes."""
    if config().mongo_uri is None and (uri := mongod.running_uri(data_dir())):
        override(MONGO_URI=uri)
    if mongo := launch(stack, lambda *_: None):
        mongo.wait()
