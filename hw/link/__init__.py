"""Everything between the core and a host's serial port.

Bytes are 40 clocks apart or more. The blocks here therefore work bit by bit, and pass one-clock
strobes where the core would use streams, which keeps every path short and the link small.
"""
