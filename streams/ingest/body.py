"""Writes an event as JSON without its defaults, in about half the time that pydantic's `exclude_defaults` takes."""

from functools import cache
from typing import Any, Final

import msgspec
from pydantic import BaseModel

from decisions.events import Event


def encode_event(event: Event) -> bytes:
    fields = _stated(event)
    fields["derived"] = _stated(event.derived)
    if not fields["derived"]:
        del fields["derived"]
    return _encode(fields)


def _stated(model: BaseModel) -> dict[str, Any]:
    """A field that can be `None` has that as its default."""
    defaults = _other_defaults(type(model))
    fields = {
        name: value
        for name, value in vars(model).items()
        if value is not None and (name not in defaults or value != defaults[name])
    }
    if unknown := model.__pydantic_extra__:
        fields.update(unknown)
    return fields


@cache
def _other_defaults(model: type[BaseModel]) -> dict[str, Any]:
    optional = {name: field for name, field in model.model_fields.items() if not field.is_required()}
    return {
        name: field.default for name, field in optional.items() if not (field.default is None or field.default_factory)
    }


_encode: Final = msgspec.json.Encoder(enc_hook=_stated).encode
