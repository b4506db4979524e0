from chalicelib.core.wire import Document
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import store as installation
from chalicelib.system.models import catalog, provider
from chalicelib.system.settings.schemas import Settings, SettingsChange, SettingsChanged


def current() -> Settings:
    return _view(installation.read())


def update(change: SettingsChange) -> Settings:
    values = change.model_dump(by_alias=True, exclude_unset=True)
    if change.model == "":
        del values["model"]
    elif change.model:
        catalog.require_chat_model(change.model)
    if not values:
        return current()
    keys = {"model": provider.current().model_setting}
    record = installation.change({f"settings.{keys.get(name, name)}": value for name, value in values.items()})
    audit.describe(detail=",".join(f"model={change.model or ''}" if name == "model" else name for name in values))
    events.publish(SettingsChanged(list(values)))
    return _view(record)


def _view(record: Document) -> Settings:
    stored = record.get("settings", {})
    settings: Settings = {
        "model": catalog.in_use(record, "chat") or "",
        "temperature": stored.get("temperature") or 0,
        "topP": stored.get("topP") or 0,
        "maxTokens": stored.get("maxTokens") or 0,
        "contextSize": stored.get("contextSize") or 0,
        "thinking": stored.get("thinking") or False,
    }
    if stored.get("temperature") == 0:
        settings["temperatureIsZero"] = True
    return settings
