"""From a sensor's pins to the core's words."""

from eigenliquid.hw.frontend.sensors.converter import ConverterReader
from eigenliquid.hw.frontend.sensors.microphone import MicrophoneReader
from eigenliquid.hw.frontend.sensors.reader import SensorReader
from eigenliquid.hw.frontend.sensors.registers import RegisterReader
from eigenliquid.model.contract.sensors import SensorSetup
from eigenliquid.model.contract.sensors.registers import RegisterSensor
from eigenliquid.model.contract.sensors.sampled import Converter, Microphone

__all__ = ["SensorReader", "sensor_reader"]

_READERS = {
    Microphone: MicrophoneReader,
    Converter: ConverterReader,
    RegisterSensor: RegisterReader,
}


def sensor_reader(setup: SensorSetup, clock_hz: float) -> SensorReader:
    """The gateware for a sensor, in a `sync` domain of this frequency."""
    setup.check_clock(clock_hz)
    return _READERS[type(setup.sensor)](setup, clock_hz)
