"""Taking a failure's own words out of the JSON object or tags that a tool wrapped around them."""

from collections.abc import Iterator

import msgspec

_TELLING_KEYS = (
    *("status", "statuscode", "status_code", "code", "type", "name", "error", "errors", "exception", "title", "loc"),
    *("reason", "message", "msg", "errormessage", "error_description", "detail", "content", "text", "output", "stderr"),
)


def unwrap(text: str) -> str:
    """The text itself, or what a JSON error object says without its ids, times and other fields."""
    text = text.rstrip().removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        values = list(dict.fromkeys(_telling_values(msgspec.json.decode(text))))
    except (ValueError, RecursionError):
        return text
    if not any(" " in value or "_" in value for value in values):
        return text  # A bare "error" or number says too little: the cause is in a field with another name.
    line = ": ".join(value for value in values if "\n" not in value)
    return "\n".join([line, *(value for value in values if "\n" in value)])


def _telling_values(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        fields = {key.lower(): item for key, item in value.items()}
        for key in _TELLING_KEYS:
            yield from _telling_values(fields.get(key))
    elif isinstance(value, list):
        for item in value:
            yield from _telling_values(item)
    elif value and value is not True:
        yield str(value)
