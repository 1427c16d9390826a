"""Which clocks a board can make from its oscillator, and the PLL dividers that make them."""

from collections.abc import Iterator
from dataclasses import dataclass

from eigenliquid.model.contract.protocol import BAUD
from eigenliquid.model.support.errors import InputError

_BAUD_TOLERANCE = 0.01


@dataclass(frozen=True)
class Pll:
    """output = reference / divide_in * multiply / divide_out. With all three at 1, no PLL."""

    reference_mhz: float
    divide_in: int = 1
    multiply: int = 1
    divide_out: int = 1

    @property
    def mhz(self) -> float:
        return round(self.reference_mhz * self.multiply / (self.divide_in * self.divide_out), 6)

    @property
    def bypassed(self) -> bool:
        return self.multiply == 1

    @property
    def clocks_per_bit(self) -> int:
        return round(self.mhz * 1e6 / BAUD)

    @property
    def baud_error(self) -> float:
        return abs(self.clocks_per_bit * BAUD / (self.mhz * 1e6) - 1)


def choose_pll(family: str, reference_mhz: float, mhz: float, exact_baud: bool = False) -> Pll:
    """The fastest clock of at most `mhz` that also serves the UART."""
    tolerance = 1e-9 if exact_baud else _BAUD_TOLERANCE
    usable = [pll for pll in _settings(family, reference_mhz) if pll.baud_error <= tolerance]
    allowed = [pll for pll in usable if pll.mhz <= mhz]
    if not allowed:
        slowest = min(pll.mhz for pll in usable)
        raise InputError(f"The clock must be at least {slowest:g} MHz on this board, not {mhz:g}.")
    # Ties go to the first, which has the highest comparison frequency and so the least jitter.
    return max(allowed, key=lambda pll: pll.mhz)


def _settings(family: str, reference_mhz: float) -> Iterator[Pll]:
    """Every setting within the data sheet's ranges, in MHz."""
    if family == "ice40":
        fastest_comparison, (vco_low, vco_high), slowest = 133, (533, 1066), 16
        output_dividers = [2, 4, 8, 16, 32, 64]
    else:
        fastest_comparison, (vco_low, vco_high), slowest = 400, (400, 800), 10
        output_dividers = list(range(2, 81))
    yield Pll(reference_mhz)
    for divide_in in range(1, 17):
        comparison = reference_mhz / divide_in
        for multiply in range(2, 129):
            vco = comparison * multiply
            if 10 <= comparison <= fastest_comparison and vco_low <= vco <= vco_high:
                for divide_out in output_dividers:
                    if vco / divide_out >= slowest:
                        yield Pll(reference_mhz, divide_in, multiply, divide_out)
