"""One test bench for every simulator: a script goes in, and records come out to be checked."""
