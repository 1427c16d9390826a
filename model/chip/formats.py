"""Number formats and constants of the fixed-point stages. `model.stages` has their equations."""

STEP_MS = 0.5

# The filter bank, from readings to frames.
READING_SHIFT = 6
COEFFICIENT_SHIFT = 15  # a coefficient is a signed word
FILTER_BITS = 23  # signed; twice the range of a shifted reading
ENERGY_SHIFT = 2  # keeps the longest stride's energy within ENERGY_BITS
ENERGY_BITS = 31  # unsigned
ENERGY_FLOOR_SHIFT = 3  # half a step of a reading, which hides rounding noise
ENERGY_LEAK_SHIFT = 2  # a quarter of a frame's energy smooths the next
LOG_FRACTION_BITS = 4  # the floor has at least 4 bits, and missing ones below it count as zeros

# The scaler, from raw words to input codes.
RAW_BITS = 16  # signed; also the width of `centre` and `scale`
SCALE_SHIFT = 10
CODE_BITS = 8  # unsigned
CODE_MIDDLE = 128
CODE_MAX = 255

# Synapses.
INPUT_WEIGHT_BITS = 2  # signed
INPUT_WEIGHT_SHIFT = 5
LATTICE_WEIGHT_BITS = 4  # signed
GAIN_BITS = 10  # unsigned
GAIN_SHIFT = 2
SYNAPSE_BITS = 16  # signed
DECAY_SHIFTS = (3, 4, 5, 6)  # time constants of 4, 8, 16 and 32 ms

# Graded inputs.
GRADED_WEIGHT_BITS = 4  # signed
GRADED_GAIN_BITS = 13  # unsigned; with the bias and the retention it fills two words
WEIGHTED_BITS = 16  # signed
DRIVE_SHIFT = 8  # also the unsigned width of `retention`
DRIVE_BITS = 15  # signed
GRADED_BIAS_BITS = 11  # signed; one short of BIAS_BITS, so that bias and drive fit a word together

# Currents.
CURRENT_SCALE = 10.24  # least significant bits of `current` per unit of Eq. 7's I
CURRENT_SHIFT = 2
BIAS_BITS = 12  # signed
BIAS_SHIFT = 4
CODE_SHIFT = 3
INPUT_BIAS = 16  # I from 24 at code 0 to 224 at code 255

# The neuron: Class I, with a = 0.02 and b = -0.1 moved to the nearest two-term constants.
POTENTIAL_BITS = 14  # unsigned, with 11 fraction bits
SQUARE_SHIFT = 12
THRESHOLD = 9626  # 30 mV
RESET = 2662  # c = -55 mV
RECOVERY_BITS = 16  # signed; the update cannot leave this range
A_NUMERATOR, A_SHIFT = 5, 9  # a = 5/256 per ms
B_NUMERATOR, B_SHIFT = 3, 6  # b = -3/32
JUMP = 246  # d = 6
NEURON_SHIFT = 12  # fraction bits of a and b in another neuron, which only the golden model runs

# (row, column) offsets from a neuron to the senders that it can hear, in weight order.
NEIGHBOURS = (
    (-2, 0),
    (-1, -1), (-1, 0), (-1, 1),
    (0, -2), (0, -1), (0, 1), (0, 2),
    (1, -1), (1, 0), (1, 1),
    (2, 0),
)  # fmt: skip
REACH = max(row for row, _ in NEIGHBOURS)

# A spike of step t is heard at step t + DELAY, which lets one step overlap the next in hardware.
# Rows are scanned as one endless sequence, so a link that wraps round the top edge (the sender's
# row would be negative) takes one step more, and one that wraps round the bottom edge one less.
DELAY = 2

# An anomaly score.
DISTANCE_SHIFT = 4  # of the sum of absolute residuals
BYPASS_CODE_BITS = 10  # signed
BYPASS_WEIGHT_BITS = 8  # signed
BYPASS_WEIGHT_SUM = 1024  # of the sizes of one residual's weights
BYPASS_BOUND = BYPASS_WEIGHT_SUM << BYPASS_CODE_BITS - 1  # of their product, and its bias, a frame
RESIDUAL_SHIFT_BITS = 4
LEAST_BYPASS_SHIFT = 2  # which keeps the distance within twice that bound
STRAY_SHIFT = 18  # a reading beyond its limits adds the frames, so shifted, to the residuals' sum

# Learning on the chip.
CENTRE_BITS = 20  # signed: a state's usual value a frame
CENTRE_SHIFT = 6  # its fraction bits
SPACING_BITS = 8  # a lesson changes one weight in up to 2**8
PROTOTYPE_STEP_BITS = CENTRE_BITS - CENTRE_SHIFT - 1  # unsigned

REJECTED = -1  # the class reported when the winning margin is below the task's reject margin


def signed_range(bits: int) -> tuple[int, int]:
    """The least and greatest two's complement values of a width."""
    return -(1 << (bits - 1)), (1 << (bits - 1)) - 1


def dot_bound(neurons: int, steps: int, bits: int, dimension: int) -> int:
    """The largest size of `weights @ states`, with a dimension of 0 when there is no basis."""
    weight = 1 << (bits - 1)
    return neurons * steps * weight * (dimension * weight if dimension else 1)
