"""A Lambda function for each handler that the app declares, with the queue or schedule that calls it."""

import json
from importlib.resources import files
from typing import NamedTuple

from chalice import Chalice
from chalice.app import ScheduledEventConfig, SQSEventConfig

from chalicelib.adapters.queues import MAX_ATTEMPTS
from chalicelib.core.wire import Document
from infra.intrinsics import STACK, arn, arn_of, logical, ref, resource, sub, when

PYTHON = "3.12"
ZIP = "deployment.zip"
REST = "api_handler"

_FORTNIGHT = 14 * 86400
# Each job queues the next until the work is done, which Lambda would take for a loop and end.
_IN_INSTALMENTS = {"deliver_webhooks", "ingest_document", "reindex", "sync_lightrag"}


class Function(NamedTuple):
    name: str
    trigger: object = None

    @property
    def id(self) -> str:
        return logical(self.name, "Function")

    @property
    def role(self) -> str:
        return logical(self.queue, "ConsumerRole") if self.queue else "FunctionRole"

    @property
    def handler(self) -> str:
        return "app.app" if self.name == REST else f"app.{self.name}"

    @property
    def queue(self) -> str | None:
        return self.trigger.queue if isinstance(self.trigger, SQSEventConfig) else None

    def setting(self, name: str) -> int:
        """From .chalice/config.json."""
        settings = json.loads(files("infra").joinpath("chalice.json").read_bytes())
        return int((settings | settings["lambda_functions"].get(self.name, {}))[name])


def declared(app: Chalice) -> list[Function]:
    return [
        Function(REST),
        *(Function(each.name) for each in app.websocket_handlers.values()),
        *(Function(each.name) for each in app.pure_lambda_functions),
        *(Function(each.name, each) for each in app.event_sources),
    ]


def function_arn(name: str) -> str:
    return arn("lambda", f"function:{STACK}-{name}")


def resources(function: Function, environment: Document) -> Document:
    definition = resource(
        "Serverless::Function",
        FunctionName=sub(f"{STACK}-{function.name}"),
        Handler=function.handler,
        CodeUri=f"./{ZIP}",
        Runtime=f"python{PYTHON}",
        MemorySize=function.setting("lambda_memory_size"),
        Timeout=function.setting("lambda_timeout"),
        Role=arn_of(function.role),
        Environment={"Variables": environment},
        LoggingConfig={"LogGroup": ref("Logs")},
        VpcConfig=when("InVpc", {"SubnetIds": ref("Subnets"), "SecurityGroupIds": ref("SecurityGroups")}),
    )
    if function.name in _IN_INSTALMENTS:
        definition["Properties"]["RecursiveLoop"] = "Allow"
    if function.trigger:
        definition["Properties"]["Events"] = {"Trigger": _event(function.trigger)}
    return {function.id: definition} | (_queues(function.queue, function) if function.queue else {})


def _event(trigger: object) -> Document:
    if isinstance(trigger, ScheduledEventConfig):
        return {"Type": "Schedule", "Properties": {"Schedule": trigger.schedule_expression}}
    if not (isinstance(trigger, SQSEventConfig) and trigger.queue):
        raise TypeError(f"The template cannot describe a {type(trigger).__name__}")
    properties = {
        "Queue": arn_of(logical(trigger.queue, "Queue")),
        "BatchSize": trigger.batch_size,
        "FunctionResponseTypes": ["ReportBatchItemFailures"],
    }
    if trigger.maximum_concurrency:
        properties["ScalingConfig"] = {"MaximumConcurrency": trigger.maximum_concurrency}
    return {"Type": "SQS", "Properties": properties}


def _queues(name: str, consumer: Function) -> Document:
    dead = logical(name, "DeadLetters")
    return {
        dead: resource(
            "SQS::Queue",
            QueueName=sub(f"{STACK}-{name}-dead"),
            MessageRetentionPeriod=_FORTNIGHT,
            SqsManagedSseEnabled=True,
        ),
        logical(name, "Queue"): resource(
            "SQS::Queue",
            QueueName=sub(f"{STACK}-{name}"),
            # AWS's advice: it leaves Lambda room to try again when it is throttled.
            VisibilityTimeout=6 * consumer.setting("lambda_timeout"),
            RedrivePolicy={"deadLetterTargetArn": arn_of(dead), "maxReceiveCount": MAX_ATTEMPTS},
            SqsManagedSseEnabled=True,
        ),
    }
