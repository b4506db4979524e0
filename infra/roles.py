"""What the functions and the state machine may do. A test holds the first against the calls in the code."""

from chalicelib.core.wire import Document
from infra import data, workflows
from infra.functions import function_arn
from infra.intrinsics import STACK, arn, arn_of, logical, resource, sub, when

_CONSUMING = "sqs:ReceiveMessage sqs:DeleteMessage sqs:GetQueueAttributes"
_NETWORK = (
    "ec2:AssignPrivateIpAddresses ec2:CreateNetworkInterface ec2:DeleteNetworkInterface "
    "ec2:DescribeNetworkInterfaces ec2:DescribeSubnets ec2:UnassignPrivateIpAddresses"
)


def for_function(own_queue: str | None, queues: list[str]) -> Document:
    """Any function may start any work, since they share their code. Only a queue's consumer may take its jobs."""
    from_our_code = {"ArnLike": {"lambda:SourceFunctionArn": sub(function_arn("*"))}}
    return _role(
        "lambda",
        _allow("logs:CreateLogStream logs:PutLogEvents", arn_of("Logs")),
        # Secrets Manager ends an ARN with six characters of its own.
        _allow("secretsmanager:GetSecretValue", sub(arn("secretsmanager", f"secret:{STACK}-??????"))),
        _allow("sqs:SendMessage", *(arn_of(logical(queue, "Queue")) for queue in queues)),
        *([_allow(_CONSUMING, arn_of(logical(own_queue, "Queue")))] if own_queue else []),
        _allow("s3:GetObject s3:PutObject s3:DeleteObject", sub(f"{data.FILES_ARN}/*")),
        _allow("s3:ListBucket", sub(data.FILES_ARN)),
        # SES also checks the configuration set that an identity has as its default.
        _allow("ses:SendEmail", sub(arn("ses", "identity/*")), sub(arn("ses", "configuration-set/*"))),
        _allow("states:StartExecution", sub(workflows.ARN)),
        _allow("execute-api:ManageConnections", sub(arn("execute-api", "${SocketApi}/${Stage}/*/@connections/*"))),
        # Lambda needs these on every resource to join a VPC. The denial keeps them from the functions' own code.
        when("InVpc", _allow(_NETWORK, "*")),
        when("InVpc", _allow(_NETWORK, "*") | {"Effect": "Deny", "Condition": from_our_code}),
    )


def for_workflows() -> Document:
    return _role("states", _allow("lambda:InvokeFunction", arn_of(workflows.STEP)))


def _allow(actions: str, *resources: object) -> Document:
    return {"Effect": "Allow", "Action": actions.split(), "Resource": list(resources)}


def _role(service: str, *statements: Document) -> Document:
    trust = {"Effect": "Allow", "Principal": {"Service": f"{service}.amazonaws.com"}, "Action": "sts:AssumeRole"}
    return resource(
        "IAM::Role",
        AssumeRolePolicyDocument=_policy(trust),
        Policies=[{"PolicyName": "fiko", "PolicyDocument": _policy(*statements)}],
    )


def _policy(*statements: Document) -> Document:
    return {"Version": "2012-10-17", "Statement": list(statements)}
