"""One deployment of Fiko: a secret, a stack for its data, and a stack for all the rest."""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import boto3
from botocore.config import Config

from chalicelib.adapters import aws
from chalicelib.core.config import http_url
from chalicelib.core.errors import SetupError
from infra import settings
from infra.cloudformation import Stack
from infra.functions import ZIP
from infra.intrinsics import STAGE_PATTERN

TEMPLATE, DATA_TEMPLATE = "sam.json", "data.json"

_CLIENTS = Config(connect_timeout=10, read_timeout=910, retries={"mode": "standard"})


class Stage:
    def __init__(self, name: str, endpoint_url: str | None) -> None:
        if not re.fullmatch(STAGE_PATTERN, name):
            raise SetupError("A stage's name is 1 to 16 small letters and digits, and starts with a letter.")
        self._stage, self.name, self._endpoint = name, f"fiko-{name}", endpoint_url
        self._session = boto3.Session()
        if endpoint_url:
            try:
                http_url(endpoint_url)
            except ValueError as error:
                raise SetupError(f"--endpoint-url {error}") from None
            region = self._session.region_name or aws.EMULATOR_REGION
            self._session = boto3.Session(*aws.EMULATOR_KEYS.values(), region_name=region)
        if not self._session.region_name:
            raise SetupError("Name a region, in AWS_DEFAULT_REGION or in your AWS profile.")
        self.place: str = endpoint_url or self._session.region_name
        cloudformation = self._client("cloudformation")
        self.main, self.data = Stack(cloudformation, self.name), Stack(cloudformation, f"{self.name}-data")

    def store(self, values: dict[str, str], confirm: Callable[[str], object]) -> str:
        return settings.store(self._client("secretsmanager"), self.name, values, confirm)

    def deploy(self, package: Path, parameters: dict[str, str | None]) -> dict[str, str]:
        """Gives the main stack's outputs."""
        stage: dict[str, str | None] = {"Stage": self._stage}
        bucket = self.data.apply(stage, TemplateBody=(package / DATA_TEMPLATE).read_text())["Code"]
        s3 = self._client("s3")
        with (package / ZIP).open("rb") as file:
            # A new name is how CloudFormation learns that the code has changed.
            code = f"{hashlib.file_digest(file, 'sha256').hexdigest()}.zip"
        if code not in self._keys(bucket):
            s3.upload_file(str(package / ZIP), bucket, code)
        template = (package / TEMPLATE).read_text().replace(f'"./{ZIP}"', f'"s3://{bucket}/{code}"')
        s3.put_object(Bucket=bucket, Key=TEMPLATE, Body=template.encode())
        stage["Emulator"] = urlsplit(self._endpoint or "").netloc
        outputs = self.main.apply(stage | parameters, TemplateURL=f"{s3.meta.endpoint_url}/{bucket}/{TEMPLATE}")
        self._empty(bucket, keep=code)
        return outputs

    def migrate(self) -> None:
        answer = self._client("lambda").invoke(FunctionName=f"{self.name}-migrate", Payload=b"{}")
        result = json.load(answer["Payload"])
        if cause := result.get("errorMessage"):
            raise SetupError(f"{self.name} is deployed, but could not prepare its database. {cause}")

    def destroy(self) -> None:
        self.main.delete()
        if bucket := self.data.outputs().get("Code"):
            self._empty(bucket)

    def _keys(self, bucket: str) -> list[str]:
        return [each["Key"] for each in self._client("s3").list_objects_v2(Bucket=bucket).get("Contents", [])]

    def _empty(self, bucket: str, keep: str | None = None) -> None:
        for key in set(self._keys(bucket)) - {keep}:
            self._client("s3").delete_object(Bucket=bucket, Key=key)

    def _client(self, service: str) -> Any:
        return self._session.client(service, endpoint_url=self._endpoint, config=_CLIENTS)
