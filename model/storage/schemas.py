"""How data files are read, as the JSON of each version. Version 1's mapping never changes."""

from dataclasses import replace
from typing import Any

from eigenliquid.model.data.schema import Field, FrontEnd, Schema


def fits_v1(schema: Schema) -> bool:
    """Whether version 1 keeps all of a schema, and its readers know that kind of data."""
    long_table = schema.kind == "series" and schema.rows_are_readings
    sound_in_windows = schema.is_sound and schema.window
    return not (long_table or sound_in_windows) and read_v1(write_v1(schema)) == schema


def write_v1(schema: Schema) -> dict[str, Any]:
    audio = schema.front_end
    return {
        "kind": schema.kind,
        "fields": [
            {
                "name": field.name,
                "position": field.position,
                "role": field.role,
                "reason": field.reason,
                "levels": field.levels,
                "other": field.other,
                "fill": field.fill,
            }
            for field in schema.fields
        ],
        "width": schema.width,
        "header": schema.header,
        "missing": schema.missing,
        "window": schema.window,
        "hop": schema.hop,
        "front_end": audio
        and {
            "rate": audio.rate,
            "bands": audio.bands,
            "window_ms": audio.window_ms,
            "hop_ms": audio.hop_ms,
        },
    }


def read_v1(stored: dict[str, Any]) -> Schema:
    audio = stored["front_end"]
    return Schema(
        kind=stored["kind"],
        fields=tuple(
            Field(
                name=field["name"],
                position=field["position"],
                role=field["role"],
                reason=field["reason"],
                levels=tuple(field["levels"]),
                other=field["other"],
                fill=tuple(field["fill"]),
            )
            for field in stored["fields"]
        ),
        width=stored["width"],
        header=stored["header"],
        missing=tuple(stored["missing"]),
        window=stored["window"],
        hop=stored["hop"],
        front_end=audio
        and FrontEnd(
            rate=audio["rate"],
            bands=audio["bands"],
            window_ms=audio["window_ms"],
            hop_ms=audio["hop_ms"],
        ),
    )


def write_v2(schema: Schema) -> dict[str, Any]:
    return write_v1(schema) | {
        "rate": schema.rate,
        "name_pattern": schema.name_pattern,
        "in_name": [field.position for field in schema.fields if field.in_name],
        "quantities": [field.position for field in schema.fields if field.quantity],
    }


def read_v2(stored: dict[str, Any]) -> Schema:
    schema = read_v1(stored)
    named, quantities = stored["in_name"], stored.get("quantities", ())
    fields = (
        replace(each, in_name=each.position in named, quantity=each.position in quantities)
        for each in schema.fields
    )
    return replace(
        schema, fields=tuple(fields), rate=stored["rate"], name_pattern=stored["name_pattern"]
    )
