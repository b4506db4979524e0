"""`python -m benchmarks.cold_start`: the CPU that a new Lambda process spends up to its first answer.

It runs the real zip on Lambda's Python, and reads its settings from moto's Secrets Manager.
"""

import json
import logging
import os
import resource
import statistics
import subprocess
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path

import boto3
from moto.server import ThreadedMotoServer

from chalicelib.adapters import aws
from local.cli.deploy import lambda_python
from local.emulator import lambdas
from local.provision.mongod import PrivateMongo
from local.provision.ports import LOOPBACK, free_port
from tests.support.server import FIKO

RUNS, KEY, PATH = 9, "a key for the benchmark", "/api/conversations"
_ANSWER = """
import json, os, sys
sys.path.insert(0, ".")
from app import app
os._exit(app(json.loads(sys.argv[1]), None)["statusCode"] != 200)
"""


def stage(stack, folder):
    """Gives a function's environment."""
    mongo, port = PrivateMongo(folder), free_port()
    stack.callback(mongo.stop)
    mongo.launch(lambda *_: None)
    mongo.wait()
    moto = ThreadedMotoServer(LOOPBACK, port, verbose=False)
    moto.start()
    stack.callback(moto.stop)
    url, settings = f"http://{LOOPBACK}:{port}", {"MONGO_URI": mongo.uri, "FIKO_API_KEY": KEY, "FIKO_SECRET_KEY": KEY}
    session = boto3.Session(*aws.EMULATOR_KEYS.values(), region_name=aws.EMULATOR_REGION)
    session.client("secretsmanager", endpoint_url=url).create_secret(Name="fiko", SecretString=json.dumps(settings))
    return aws.EMULATOR_KEYS | {
        "AWS_ENDPOINT_URL": url,
        "AWS_DEFAULT_REGION": aws.EMULATOR_REGION,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_LAMBDA_FUNCTION_NAME": "fiko",
        "FIKO_SECRETS": "fiko",
    }


def cpu_ms(command, **options):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL, **options)
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000


if __name__ == "__main__":
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        subprocess.run([FIKO, "package", folder], check=True, capture_output=True)
        with zipfile.ZipFile(folder / "deployment.zip") as archive:
            archive.extractall(folder / "task")
            sizes = (folder / "deployment.zip").stat().st_size, sum(each.file_size for each in archive.infolist())
        env, headers = stage(stack, folder / "mongo"), [(b"x-fiko-auth", KEY.encode())]
        request = {"method": "GET", "raw_path": PATH.encode(), "query_string": b"", "headers": headers}
        command = [lambda_python(), "-I", "-S", "-c", _ANSWER, json.dumps(lambdas.rest_event(request, PATH, {}, b""))]
        # The first also builds the indexes, which a deployment does beforehand.
        _, *spent = (cpu_ms(command, cwd=folder / "task", env=env) for _ in range(RUNS + 1))
    print(f"{statistics.median(spent):.0f} ms of CPU ({min(spent):.0f} to {max(spent):.0f} in {RUNS} runs).")
    print("The zip has {:.0f} MB, and {:.0f} MB unzipped.".format(*(size / 1e6 for size in sizes)))
