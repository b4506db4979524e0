"""SQS and its Lambda triggers. Each queue has workers of its own, so background jobs never take a turn's."""

import logging
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from chalice import Chalice
from chalice.app import SQSEventConfig

from chalicelib.adapters import queues
from chalicelib.core import leases
from chalicelib.core.wire import Document
from chalicelib.system import failures
from local.emulator import lambdas

log = logging.getLogger("fiko")

# Four times Lambda's limit: a laptop's model is slow, and nothing here bills by the second.
_JOB_SECONDS = 3600
_DEFAULT_WORKERS = 2


@dataclass
class Consumer:
    handler: lambdas.Handler
    workers: int
    pool: ThreadPoolExecutor
    running: dict[str, Document] = field(default_factory=dict)

    def deliver(self, job: Document) -> bool:
        """True if it failed."""
        return bool(self.handler(lambdas.sqs_event(job), lambdas.Context(_JOB_SECONDS))["batchItemFailures"])


def _triggers(app: Chalice) -> dict[str, SQSEventConfig]:
    return {each.queue: each for each in app.event_sources if isinstance(each, SQSEventConfig) and each.queue}


def queue_names(app: Chalice) -> list[str]:
    return sorted(_triggers(app))


def consumers_of(app: Chalice) -> dict[str, Consumer]:
    consumers = {}
    for name, trigger in _triggers(app).items():
        workers = trigger.maximum_concurrency or _DEFAULT_WORKERS
        consumers[name] = Consumer(lambdas.load(trigger.handler_string), workers, ThreadPoolExecutor(workers, name))
    return consumers


class Consumers:
    def __init__(self, app: Chalice, poll_seconds: float) -> None:
        self._consumers = consumers_of(app)
        self._poll_seconds = poll_seconds
        self._woken, self._stopped = threading.Event(), threading.Event()
        # Jobs that were never stored, and failed while the database was away. The sweep would find their work later.
        self._unstored: deque[Document] = deque()
        self._dispatcher = threading.Thread(target=self._dispatch, name="queues")

    def start(self) -> None:
        queues.host(self)
        self._dispatcher.start()

    def stop(self) -> None:
        queues.host(None)
        self._stopped.set()
        self.wake()
        self._dispatcher.join()
        for consumer in self._consumers.values():
            consumer.pool.shutdown()

    def wake(self) -> None:
        self._woken.set()

    def take(self, job: Document) -> bool:
        if job["queue"] not in self._with_room():
            return False
        self._submit(job)
        return True

    def _with_room(self) -> list[str]:
        return [name for name, consumer in self._consumers.items() if len(consumer.running) < consumer.workers]

    def _submit(self, job: Document) -> None:
        consumer = self._consumers[job["queue"]]
        consumer.running[job["_id"]] = job
        consumer.pool.submit(self._run, consumer, job)

    def _dispatch(self) -> None:
        renewed = time.monotonic()
        while not self._stopped.is_set():
            self._woken.clear()
            try:
                if time.monotonic() - renewed > leases.RENEW_SECONDS:
                    renewed = time.monotonic()
                    queues.renew([job for each in self._consumers.values() for job in list(each.running.values())])
                while self._unstored:
                    queues.fail(self._unstored[0])
                    self._unstored.popleft()
                if (names := self._with_room()) and (job := queues.claim(names)):
                    self._submit(job)
                    continue
            except Exception as error:
                log.debug("Cannot read the queues: %s", failures.explain(error))
            self._woken.wait(self._poll_seconds)

    def _run(self, consumer: Consumer, job: Document) -> None:
        try:
            # More attempts than that were claimed only if the job takes its process down with it.
            failed = job["attempts"] > queues.MAX_ATTEMPTS or consumer.deliver(job)
            (queues.fail if failed else queues.finish)(job)
        except Exception as error:
            log.warning("Job %s will be delivered again: %s", job["_id"], failures.explain(error))
            if "dueAt" not in job:
                self._unstored.append(job)
        finally:
            was_full = len(consumer.running) >= consumer.workers
            consumer.running.pop(job["_id"], None)
            if was_full:
                self.wake()
