"""The core: framer, scaler, lanes, routing and readout, round one set of memories."""
