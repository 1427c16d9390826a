"""What version 1 fixed. Stored models and flashed boards depend on it, so it never changes."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eigenliquid.model.contract.design import Design


def holds(design: "Design") -> bool:
    """Whether a design has only the stages that version 1 knew."""
    return not design.later_stages()


def digest_parts(design: "Design") -> tuple[object, ...]:
    """The fields that version 1 hashed, in its order."""
    scaler, network, timing = design.scaler, design.network, design.timing
    return (
        (design.encoder.origin, design.encoder.step),
        (scaler.channel, scaler.lag, scaler.centre, scaler.scale),
        (
            *(network.rows, network.columns, network.input_weights, network.lattice_weights),
            *(network.gain, network.bias, network.decay),
        ),
        (
            *(timing.steps_per_frame, timing.frames, timing.max_frames),
            *(timing.hop, timing.bins, timing.looks),
        ),
        design.bits,
        tuple(
            (t.label, t.classes, t.weights, t.bias, t.early_margin, t.reject_margin)
            for t in design.tasks
        ),
        design.basis,
    )
