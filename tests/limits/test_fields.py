import orjson
import pytest
from pydantic import ValidationError

from chalicelib.core import wire
from tests.limits import declared, page

CASES = {
    f"{model.__name__}.{bound.field} {bound.most}": (model, bound)
    for _, model in declared.models()
    for bound in declared.bounds(model)
}
# How text must start and end, where a field has a form.
FORMS = {"url": ("http://a.test/", ""), "mime": ("audio/", ""), "filename": ("", ".txt"), "bodyTemplate": ('"', '"')}
# These have a form that ends well before the declared bound, which only keeps long text from being looked at.
SHORTER = {"Registration.username", "NewChannel.origins[]", "ChannelChange.origins[]"}
ITEMS = {"origins": "https://a.test", "events": "lead.merged", "permissions": "read"}
ITEMS |= {"examples": {"input": "a"}, "nodes": {"id": "a", "type": "input"}, "edges": {"from": "a", "to": "b"}}


def text(model, name, size):
    if name == "email":
        return f"{'a' * 64}@{'b' * 63}.{'c' * 63}.".ljust(size - 5, "d") + ".test"
    start, end = ("a.", "") if (model.__name__, name) == ("ToolDefinition", "name") else FORMS.get(name, ("", ""))
    return start.ljust(size - len(end), "a") + end


def of_size(model, bound, size):
    name = bound.path[-1]
    match bound.keyword:
        case "maxLength":
            return text(model, name, size)
        case "maxItems" if name == "parameters":
            return [{"name": f"a{number}"} for number in range(size)]
        case "maxItems":
            return [ITEMS.get(name, f"a{number}") for number in range(size)]
        case "maxProperties":
            return {f"a{number}": "a" for number in range(size)}
        case "x-maxBytes":
            return {"type": "object", "title": "a" * (size - len('{"type":"object","title":""}'))}
    return size


def complaints(model, bound, size):
    """Only those about this field: the others are left out, though some are required."""
    body = of_size(model, bound, size)
    for step in reversed(bound.path):
        body = [body] if step == 0 else {step: body}
    try:
        model.model_validate_json(orjson.dumps(body))
    except ValidationError as error:
        field = bound.field.replace("[]", "[0]")
        return [each["message"] for each in wire.field_errors(error) if each["field"] == field]
    return []


@pytest.mark.parametrize("name", CASES)
def test_a_field_takes_its_limit_and_no_more(name):
    model, bound = CASES[name]
    at, past = complaints(model, bound, bound.most), complaints(model, bound, bound.most + 1)
    assert not at or name.split()[0] in SHORTER
    assert past and past != at


def test_the_page_has_each_declared_limit_and_no_other():
    assert [line for line in page.FIELDS.splitlines() if line.startswith("| ")][1:] == declared.rows()
