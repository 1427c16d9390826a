"""The largest job that is accepted. Anything past these is refused before work starts."""

from eigenliquid.model.support.errors import InputError

MAX_ROWS = 20_000_000
MAX_INPUTS = 1024  # input neurons, and so also features or channels
MAX_CLASSES = 256  # per task
MAX_TASKS = 64
MAX_LIQUIDS = 4  # in a stack
MIN_SIDE = 3  # on a smaller torus a neuron would be its own neighbour
MAX_SIDE = 64
MIN_BITS = 2
MAX_BITS = 8
MAX_FRAMES = 32_767  # per series or window: the length travels as one input word
MAX_STEPS = 2**20 - 1  # per sample
MAX_PARTS = 16  # time bins, or looks for an early decision
MAX_STATES = 4096  # neurons x time bins
MAX_PROTOTYPES = 16
MAX_RESIDUALS = 16  # so that their sum, shifted, is no wider than a score
MAX_BYPASS_RESIDUALS = 32
MAX_LAG = 255
MAX_VOTES = 15
MAX_HOLD_OFF = 255  # results
MAX_BANDS = 64
MAX_HALVINGS = 3  # of a filter bank's rate
MAX_STRIDE = 1024  # readings in a filter bank's frame
MAX_HISTORY = 2**16  # raw words that the core keeps for windows and differences


def check_range(what: str, value: int, low: int, high: int) -> None:
    """Refuse a size outside low..high, by name."""
    if not low <= value <= high:
        raise InputError(f"{what} must be from {low:,} to {high:,}, not {value:,}.")
