"""The smooth twin of the liquid, through which gradients go back.

The golden model runs each batch first. The twin then retraces that run once a frame, with its
counts and recoveries set to the chip's, so every value going forward is the chip's own.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from eigenliquid.model.contract import formats
from eigenliquid.model.liquid import reference
from eigenliquid.model.training.tuning.parameters import Parameters, Wiring

# Above an onset, a Class I neuron's rate is close to linear in its current less its recovery.
_ONSET = 16.0
_CURRENT_PER_RATE = 130.0
_SOFTNESS = 128.0  # of the corner at the onset, as a squared current
_FASTEST_RATE = 0.44  # spikes a step, towards which the twin saturates
_LATTICE_DAMPING = 0.5  # of the gradient; undamped, it can grow from frame to frame
_RESTING_RECOVERY = reference.B * reference.FLOOR


def firing_count(current: Any, steps: int) -> Any:
    """Spikes in `steps` steps. Within them, each spike's own jump in recovery counts by half."""
    excess = current - _ONSET
    count = (excess + jnp.sqrt(excess**2 + _SOFTNESS)) / 2
    count /= reference.D / 2 + _CURRENT_PER_RATE / steps
    return count * jax.lax.rsqrt(1 + (count / (_FASTEST_RATE * steps)) ** 2)


def taking(value: Any, smooth: Any) -> Any:
    """`value` going forward, with the gradient of `smooth`."""
    return smooth + stop_gradient(value - smooth)


def spike_counts(parameters: Parameters, wiring: Wiring, steps: int, codes: Any, run: Any) -> Any:
    """(frames, neurons, samples), for codes (samples, frames, inputs) and their `by_frame` run."""
    real, neurons = wiring.physical(parameters, jnp), wiring.neurons
    input_levels, link_levels, decay = (
        taking(jnp.round(each), each) for each in (real.input_levels, real.link_levels, real.decay)
    )
    weights = input_levels * real.input_gain[:, None]
    links = jnp.zeros((neurons, neurons)).at[np.arange(neurons)[:, None], wiring.senders]
    lattice = links.add(link_levels) * real.link_gain[:, None] / steps
    retention, bias = real.retention[:, None], real.bias[:, None]
    lasting = jnp.exp(-steps / 2**decay)[:, None]
    relaxing = (1 - reference.A * reference.DT) ** steps

    def frame(state: tuple[Any, ...], given: tuple[Any, ...]) -> tuple[tuple[Any, ...], Any]:
        (drive, synapse, recovery, count), (code, chip_count, chip_recovery) = state, given
        drive = retention * drive + (1 - retention) * (weights @ code)
        if wiring.linked:
            heard = lattice @ taking(count, _LATTICE_DAMPING * count)
            synapse = lasting * synapse + (1 - lasting) * heard
        count = taking(chip_count, firing_count(drive + synapse + bias - recovery, steps))
        recovery = taking(chip_recovery, relaxing * recovery + reference.D * count)
        return (drive, synapse, recovery, count), count

    chip_counts = jnp.diff(run[:, 0], axis=0, prepend=0).astype(jnp.float32)
    chip_recoveries = run[:, 1] * (reference.D / formats.JUMP) + _RESTING_RECOVERY
    given = codes.transpose(1, 2, 0).astype(jnp.float32), chip_counts, chip_recoveries
    rest = jnp.zeros(chip_counts.shape[1:])
    return jax.lax.scan(frame, (rest, rest, rest + _RESTING_RECOVERY, rest), given)[1]
