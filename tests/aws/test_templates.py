import ast
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from botocore import xform_name
from botocore.session import get_session

from app import app
from chalicelib.adapters.queues import Queue
from infra import data, functions, stack

ROOT = Path(__file__).parents[2]
TEMPLATE = stack.template(app)
# IAM's name for a call, where it is not the call's own.
ACTIONS = {
    "s3:HeadObject": "s3:GetObject",
    "s3:ListObjectsV2": "s3:ListBucket",
    "s3:DeleteObjects": "s3:DeleteObject",
    "stepfunctions:StartExecution": "states:StartExecution",
    "sesv2:SendEmail": "ses:SendEmail",
    "apigatewaymanagementapi:PostToConnection": "execute-api:ManageConnections",
    "apigatewaymanagementapi:GetConnection": "execute-api:ManageConnections",
    "apigatewaymanagementapi:DeleteConnection": "execute-api:ManageConnections",
}


def of_type(kind):
    return [each["Properties"] for each in TEMPLATE["Resources"].values() if each["Type"] == f"AWS::{kind}"]


def sources():
    return [path for package in ("chalicelib", "functions") for path in (ROOT / package).rglob("*.py")]


def actions_in(source):
    """Whatever a module names, as an attribute or in quotes, that is an operation of a service that it uses."""
    services = set(re.findall(r"aws\.client\(\s*\"([\w-]+)\"", source))
    nodes = list(ast.walk(ast.parse(source))) if services else []
    words = {getattr(node, "attr", None) for node in nodes} | {n.value for n in nodes if isinstance(n, ast.Constant)}
    for service in services:
        for operation in get_session().get_service_model(service).operation_names:
            if xform_name(operation) in words:
                yield ACTIONS.get(f"{service}:{operation}", f"{service}:{operation}")


def test_the_role_allows_what_the_code_calls_and_only_what_lambda_needs_besides():
    called = {action for path in sources() for action in actions_in(path.read_text())}
    for function in functions.declared(app):
        [policy] = TEMPLATE["Resources"][function.role]["Properties"]["Policies"]
        statements = [each for each in policy["PolicyDocument"]["Statement"] if "Fn::If" not in each]
        for_lambda = {"logs:CreateLogStream", "logs:PutLogEvents"}
        if function.queue:
            for_lambda |= {"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"}
            [taking] = [each["Resource"] for each in statements if "sqs:ReceiveMessage" in each["Action"]]
            trigger = TEMPLATE["Resources"][function.id]["Properties"]["Events"]["Trigger"]
            assert taking == [trigger["Properties"]["Queue"]]
        assert {action for each in statements for action in each["Action"]} == called | for_lambda
        assert not any("*" in each["Resource"] for each in statements)


def test_every_client_is_made_where_that_check_sees_it():
    unseen = r"\bimport boto3|from boto3|create_client\(|aws\.client\(\s*[^\s\"]|adapters\.aws import"
    assert [path.name for path in sources() if re.search(unseen, path.read_text())] == ["aws.py"]


def test_every_queue_that_the_code_sends_to_exists_with_dead_letters():
    modules = [module for name, module in sys.modules.items() if name.startswith("chalicelib.")]
    used = {value.name for module in modules for value in vars(module).values() if isinstance(value, Queue)}
    made = {queue["QueueName"]["Fn::Sub"] for queue in of_type("SQS::Queue") if "RedrivePolicy" in queue}
    assert made == {f"fiko-${{Stage}}-{name}" for name in used}


def test_chalices_settings_name_real_functions_and_no_job_has_a_requests_time_out():
    declared = functions.declared(app)
    named = json.loads((ROOT / ".chalice" / "config.json").read_text())["lambda_functions"]
    assert set(named) <= {function.name for function in declared}
    assert [each.name for each in declared if each.trigger and each.setting("lambda_timeout") < 60] == []


def test_api_gateway_would_take_the_paths():
    """It refuses siblings whose parameters differ in name, which no linter sees."""
    children = defaultdict(set)
    for path in app.routes:
        parts = path.split("/")
        for depth, part in enumerate(parts):
            children["/".join(parts[:depth])].add(part)
    assert [parent for parent, names in children.items() if sum("{" in name for name in names) > 1] == []
    assert sum(map(len, children.values())) <= 300
    assert len(json.dumps(TEMPLATE)) < 900_000


@pytest.mark.slow
def test_cfn_lint_passes(tmp_path):
    for name, template in {"sam.json": TEMPLATE, "data.json": data.template()}.items():
        (tmp_path / name).write_text(json.dumps(template))
    linter = Path(sys.executable).with_name("cfn-lint")
    done = subprocess.run([linter, *tmp_path.iterdir()], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_only_functions_that_queue_their_own_next_job_may_recurse():
    allowed = {each["Handler"] for each in of_type("Serverless::Function") if each.get("RecursiveLoop") == "Allow"}
    assert allowed == {"app.deliver_webhooks", "app.ingest_document", "app.reindex", "app.sync_lightrag"}
