"""What is worth tuning behind a front end: a stack or one liquid, pretrained or drawn."""

from dataclasses import replace

import numpy as np

from eigenliquid.model.chip.arrays import zeros
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.scaler import Scaler
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.budget import Shape
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.scaling import fit_scaler, inputs_of
from eigenliquid.model.training.states import States
from eigenliquid.model.training.tuning.batches import horizon
from eigenliquid.model.training.tuning.descent import Start
from eigenliquid.model.training.tuning.layer import drawn_layer
from eigenliquid.model.training.tuning.pretrained import pretrained_layers
from eigenliquid.model.training.tuning.shapes import shapes_to_tune

_DROPOUT, _DROPOUT_WITH_A_BASIS = 0.15, 0.05


def starts_for(drawn: States, plan: Plan, frames: Samples, rng: np.random.Generator) -> list[Start]:
    """The one to prefer comes first. The first liquid's scaler is fitted to `frames`."""
    found, front_end = [], drawn.reservoir.front_end
    for shape in shapes_to_tune(drawn, horizon(drawn.raw), plan):
        start = replace(drawn_start(front_end, shape, frames, plan.bits, rng), linked=plan.links)
        if layers := pretrained_layers(start, plan.sound_rate, plan.start):
            found.append(replace(start, layers=layers, pretrained=True))
        found.append(start)
    if plan.start and not (found := [each for each in found if each.pretrained]):
        raise InputError(
            "--start is for sound such as words, with a level control and the usual stack's "
            "lattice and dimension. Leave it out."
        )
    return found


def drawn_start(
    front_end: FrontEnd, shape: Shape, frames: Samples, bits: int, rng: np.random.Generator
) -> Start:
    scalers = [fit_scaler(frames, shape.lags, unclipped=front_end.bank is None)[0]]
    for channel, lag in (inputs_of(shape.stream, lags) for lags in shape.deeper):
        scalers.append(
            Scaler(channel=channel, lag=lag, centre=zeros(len(lag)), scale=zeros(len(lag)))
        )
    return Start(
        front_end=front_end,
        layers=tuple(drawn_layer(shape.lattice, each, shape.stream, rng) for each in scalers),
        timing=shape.timing,
        bits=bits,
        dropout=_DROPOUT_WITH_A_BASIS if shape.stream else _DROPOUT,
    )
