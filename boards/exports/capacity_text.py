"""A core's capacity as one word of a command, so that another model can be exported for it."""

from dataclasses import fields

from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.support.errors import InputError


def capacity_text(capacity: Capacity) -> str:
    """Such as `rows=8,columns=8,...`, less the sizes of stages that the core lacks."""
    sizes = ((each, getattr(capacity, each.name)) for each in fields(capacity))
    return ",".join(f"{each.name}={size:d}" for each, size in sizes if size != each.default)


def read_capacity(text: str) -> Capacity:
    kinds = {each.name: bool if each.type is bool else int for each in fields(Capacity)}
    try:
        pairs = (each.split("=") for each in text.split(","))
        sizes: dict = {name: kinds[name](int(size)) for name, size in pairs}
        return Capacity(**sizes)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{text!r} is not a core's capacity. Copy all of it from the top of that core's "
            "PREFIX_ports.md."
        ) from None
