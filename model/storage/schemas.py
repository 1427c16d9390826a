"""How data files are read, as the JSON of each version. Version 1's mapping never changes."""

from typing import Any

from eigenliquid.model.data.treatment import Field, FrontEnd, Treatment


def fits_v1(schema: Treatment) -> bool:
    """Whether version 1 keeps all of a schema."""
    return read_v1(write_v1(schema)) == schema


def write_v1(schema: Treatment) -> dict[str, Any]:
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


def read_v1(stored: dict[str, Any]) -> Treatment:
    audio = stored["front_end"]
    return Treatment(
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


def write_v2(schema: Treatment) -> dict[str, Any]:
    return write_v1(schema)


def read_v2(stored: dict[str, Any]) -> Treatment:
    return read_v1(stored)
