"""`Probe`: any gateware that has a sensor's pins, with the ports that the bench expects."""

from collections.abc import Mapping

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.cosim.flash import SerialFlash
from eigenliquid.model.contract.flash_slots import ERASED
from eigenliquid.model.contract.sensors import SensorSetup

SLOT_BITS = 32


class Probe(wiring.Component):
    """Puts each of `watched` in a slot: a value as it is, and a stream as its latest word.

    A stream's slot has the low 31 bits of the word, above a bit that turns with each. The chip's
    inputs that are no pins of the sensor or the flash keep their initial values.
    """

    def __init__(
        self,
        chip: wiring.Component,
        setup: SensorSetup,
        watched: Mapping[str, Value | stream.Interface],
        clock_hz: float,
        ports: Mapping[str, wiring.Member] = {},
    ) -> None:
        self._clock_hz = clock_hz
        self._chip, self._setup, self._watched = chip, setup, watched
        self.names = tuple(watched)
        slots = {"watched": Out(SLOT_BITS * len(watched))} if watched else {}
        super().__init__({"from_chip": Out(3), "to_chip": In(2), **slots, **ports})

    @property
    def flash_image(self) -> bytes:
        """With no host to write there, the erased end is left out: it is slow to elaborate."""
        image: bytes = getattr(self._chip, "flash_image", b"")
        return image if "rx" in self.signature.members else image[:1] + image[1:].rstrip(ERASED)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.chip = chip = self._chip
        self.flash = None
        if self.flash_image:
            self.flash = SerialFlash(self.flash_image, chip.flash_address, self._clock_hz)
            self.flash.attach(m, chip)
        outputs: list[Value] = []
        inputs: list[Value] = []
        for name, pin in self._setup.pins.items():
            port = getattr(chip, name)
            if pin.direction == "io":
                outputs.append(~port.oe | port.o)
                m.d.comb += port.i.eq(outputs[-1] & (self.to_chip[0] if name == "sda" else 1))
            else:
                (outputs if pin.direction == "o" else inputs).append(port)
        m.d.comb += [self.from_chip.eq(Cat(outputs)), Cat(inputs).eq(self.to_chip)]

        for slot, thing in enumerate(self._watched.values()):
            value = thing if isinstance(thing, Value) else _last_word(m, thing)
            m.d.comb += self.watched.word_select(slot, SLOT_BITS).eq(value)
        return m


def _last_word(m: Module, words: stream.Interface) -> Value:
    turn, word = Signal(), Signal(SLOT_BITS - 1)
    payload = words.payload.data if isinstance(words.payload, data.View) else words.payload
    with m.If(words.valid & words.ready):
        m.d.sync += [turn.eq(~turn), word.eq(payload)]
    return Cat(turn, word)
