"""Files to take away: ROM images, their manifest, and a Verilog core."""
