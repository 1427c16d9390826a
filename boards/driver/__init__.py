"""The host's end of the wire protocol, on pyserial."""
