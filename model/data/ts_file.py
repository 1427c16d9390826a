"""The .ts format of the UEA archive, aeon and sktime."""

import logging
import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eigenliquid.model.data.table import Column, Table, check_size
from eigenliquid.model.support.errors import InputError

_log = logging.getLogger(__name__)


def read_ts(source: str, text: str) -> Table:
    """Each line after @data is one case: channels, then the label, with colons between them."""
    lines = (
        (number, line)
        for number, line in enumerate(map(str.strip, text.split("\n")), 1)
        if line and line[0] not in "#%"
    )
    tags: dict[str, bool] = {}
    for _, line in lines:
        tag, *values = line.lower().split()
        if tag == "@data":
            break
        tags[tag] = values[:1] == ["true"]
    else:
        raise InputError(f"{source} has no @data line, so it is not a .ts file.")
    if tags.get("@timestamps"):
        _log.warning(f"The time stamps of {source} are not used: frames count as evenly spaced.")
    labelled = tags.get("@classlabel") or tags.get("@targetlabel")
    check_size(source, text.count("\n"), 1)

    series, labels = [], []
    for number, line in lines:
        if tags.get("@timestamps"):
            line = re.sub(r"\([^()]*,([^,()]*)\)", r"\1", line)
        channels = line.split(":")
        if labelled:
            labels.append(channels.pop())
        series.append(_case(f"Line {number:,} of {source}", channels))
    columns = (Column("class", 0, pa.array(labels, pa.string())),) if labelled else ()
    return Table(source, columns, header=False, labels=(0,) if labelled else (), series=series)


def _case(where: str, channels: list[str]) -> NDArray[np.float64]:
    if not channels or not all(map(str.strip, channels)):
        raise InputError(f"{where} has an empty series, or lacks its label.")
    values = [channel.strip(", ").replace("?", "nan").split(",") for channel in channels]
    if len(lengths := {len(channel) for channel in values}) > 1:
        raise InputError(f"{where} has channels of different lengths: {sorted(lengths)}.")
    try:
        return np.array(values, np.float64)
    except ValueError as error:
        raise InputError(f"{where} has a value that is not a number: {error}.") from None
