"""Formal proofs of parts of the core, with SymbiYosys and Z3."""
