"""`fiko up --localstack`: Fiko's queues and files in LocalStack, or in whatever speaks as it does."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from chalicelib.adapters import aws, queues
from chalicelib.core.config import Config, override, variables
from chalicelib.core.errors import SetupError, Unavailable
from local.provision.folders import data_dir, private_opener

STAGE = "local"
_BUCKET = f"fiko-{STAGE}"
# The address is the whole credential, so any page that has it may use it.
_CORS = {"CORSRules": [{"AllowedOrigins": ["*"], "AllowedMethods": ["PUT"], "AllowedHeaders": ["*"]}]}


def attach() -> str:
    """Sends this process's AWS calls to LocalStack, under keys that are good nowhere else. Returns its address."""
    from localstack_client.config import get_service_endpoint

    try:
        url: str = get_service_endpoint("sqs")
    except RuntimeError:
        raise SetupError("LOCALSTACK_HOST must be host or host:port.") from None
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    override(**_aws_variables(url))
    aws.forget_clients()
    try:
        with aws.calling("LocalStack"):
            aws.client("sqs").list_queues(MaxResults=1)
    except Unavailable:
        raise SetupError(f"LocalStack does not answer at {url}. Start it, or set LOCALSTACK_HOST.") from None
    return url


def provide(names: Iterable[str]) -> None:
    """Creates what is missing, and moves the ports there."""
    with aws.calling("LocalStack"):
        prefixes = {create_queue(f"fiko-{STAGE}-{name}").removesuffix(name) for name in names}
        aws.client("s3").create_bucket(Bucket=_BUCKET)
        aws.client("s3").put_bucket_cors(Bucket=_BUCKET, CORSConfiguration=_CORS)
    override(FIKO_QUEUE_PREFIX=prefixes.pop(), FIKO_BUCKET=_BUCKET, FIKO_STATE_MACHINE="")


def create_queue(name: str) -> str:
    """With its dead letters. Returns its URL."""
    sqs = aws.client("sqs")
    kept = {"MessageRetentionPeriod": str(queues.DEAD_LETTER_DAYS * 86400)}
    dead = sqs.create_queue(QueueName=name + queues.DEAD, Attributes=kept)["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=dead, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    url: str = sqs.create_queue(QueueName=name)["QueueUrl"]
    policy = json.dumps({"deadLetterTargetArn": arn, "maxReceiveCount": queues.MAX_ATTEMPTS})
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"RedrivePolicy": policy})
    return url


@contextmanager
def shared_settings(fiko_url: str | None) -> Iterator[Path]:
    """A shell script that gives another process, such as `chalice local`, this one's database, keys and queues."""
    names = {name.upper() for name in Config.model_fields}
    values = {name: value for name, value in variables().items() if name in names}
    values |= _aws_variables(os.environ["AWS_ENDPOINT_URL"])
    if fiko_url:
        values.setdefault("FIKO_WS_URL", f"ws{fiko_url.removeprefix('http')}/ws")
    path = data_dir() / "localstack.env"
    with open(path, "w", opener=private_opener) as script:
        # Its other AWS variables go too: one that names a service's endpoint would win over these.
        script.write("unset $(env | grep -o '^AWS_[A-Z0-9_]*') AWS_PROFILE\n")
        script.writelines(f"export {name}={shlex.quote(value)}\n" for name, value in values.items())
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _aws_variables(url: str) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": url,
        **aws.EMULATOR_KEYS,
        "AWS_DEFAULT_REGION": aws.EMULATOR_REGION,
        "AWS_EC2_METADATA_DISABLED": "true",
        # A profile there could name endpoints of its own.
        "AWS_CONFIG_FILE": os.devnull,
    }
