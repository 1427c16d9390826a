"""All the logic of a bitstream, with no platform in it: one module for each kind of top."""
