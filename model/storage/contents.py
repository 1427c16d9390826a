"""`Contents`: what a codec writes and reads."""

from typing import NamedTuple

from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Vectors
from eigenliquid.model.conventions import Conventions
from eigenliquid.model.data.schema import Schema


class Contents(NamedTuple):
    design: Design
    schema: Schema
    vectors: Vectors
    conventions: Conventions
