"""`fiko jobs`: the jobs that failed every attempt."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import click

from app import app
from chalicelib.adapters import aws
from chalicelib.core.config import config, http_url
from chalicelib.core.errors import BadRequest, NotFound
from chalicelib.system import failures
from local import database, localstack
from local.cli import terminal
from local.dead_letters import DeadLetters, InMongo, InSqs
from local.emulator.consumers import queue_names


def run(
    ids: Iterable[str], redrive: bool, queue: str | None, stage: str | None, endpoint: str | None, local: bool
) -> None:
    names, chosen = queue_names(app), frozenset(ids) or None
    if queue and queue not in names:
        raise BadRequest(f"--queue must be one of {', '.join(names)}.")
    if chosen and not redrive:
        raise BadRequest("Ids go with --redrive.")
    names = [queue] if queue else names
    # Side by side, since SQS takes a second to say that a queue is empty.
    with ExitStack() as stack, ThreadPoolExecutor(len(names)) as pool:
        try:
            letters = _find(stack, names[0], stage, endpoint, local)
            if redrive:
                moved = [
                    each for found in pool.map(lambda name: letters.redrive(name, chosen), names) for each in found
                ]
                terminal.say(f"Jobs queued again: {len(moved)}")
                if chosen and (unknown := chosen.difference(moved)):
                    raise NotFound(f"These are not dead letters: {', '.join(sorted(unknown))}")
            elif dead := [each for found in pool.map(letters.of, names) for each in found]:
                for each in dead:
                    click.echo(f"{each.id}  {each.queue:10} {each.at:%Y-%m-%dT%H:%M:%SZ}  {each.body}")
            else:
                terminal.say("There are no dead letters.")
        except Exception as error:
            raise failures.explain(error) from None


def _find(stack: ExitStack, queue: str, stage: str | None, endpoint: str | None, local: bool) -> DeadLetters:
    if endpoint:
        if not (stage or local):
            raise BadRequest("--endpoint-url goes with --stage or --localstack.")
        try:
            os.environ["AWS_ENDPOINT_URL"] = os.environ["AWS_ENDPOINT_URL_SQS"] = http_url(endpoint)
        except ValueError as error:
            raise BadRequest(f"--endpoint-url {error}.") from None
        os.environ.update(aws.EMULATOR_KEYS, AWS_SESSION_TOKEN="")
        os.environ.setdefault("AWS_DEFAULT_REGION", aws.EMULATOR_REGION)
    if local:
        localstack.attach()
        stage = stage or localstack.STAGE
    if stage:
        return InSqs(_prefix_of(stage, queue))
    if prefix := config().fiko_queue_prefix:
        return InSqs(prefix)
    database.reach(stack)
    return InMongo()


def _prefix_of(stage: str, queue: str) -> str:
    with aws.calling("SQS"):
        sqs = aws.client("sqs")
        try:
            return str(sqs.get_queue_url(QueueName=f"fiko-{stage}-{queue}")["QueueUrl"]).removesuffix(queue)
        except sqs.exceptions.QueueDoesNotExist:
            raise NotFound(f"There are no queues of fiko-{stage} in {sqs.meta.region_name}.") from None
