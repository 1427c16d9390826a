"""Sensors as the chip sees them: their pins, rates and scales, and how each is set up for a job."""

from eigenliquid.model.contract.sensors.files import SENSOR_NAMES, find_sensor
from eigenliquid.model.contract.sensors.sensor import Sensor, SensorPin, SensorSetup

__all__ = ["SENSOR_NAMES", "Sensor", "SensorPin", "SensorSetup", "find_sensor"]
