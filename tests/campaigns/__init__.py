"""Long random runs. The tests run a little of each.

For more, run `python -m campaigns.NAME` in the folder tests/, with the checkout's environment
active: fuzz_parsers, link_faults, planted_faults, power_cuts, random_buses, random_c_models or
stream_faults.
"""
