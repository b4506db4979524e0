from typing_extensions import TypedDict

from chalicelib.system.installation.schemas import ModelKind


class InstalledModel(TypedDict):
    name: str
    kind: ModelKind | None
    sizeBytes: int
    modifiedAt: str


class Models(TypedDict):
    provider: str
    defaultModel: str
    models: list[InstalledModel]
