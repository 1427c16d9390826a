"""What passes between the link's blocks. Each signature is seen from the side that leads."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.model.contract.protocol import Command

# One bit for each command, of which at most one is set.
Commands = data.StructLayout({command.name.lower(): 1 for command in Command})


class Fields(data.Struct):
    """One bit for each word of a header that other blocks keep a copy of."""

    command: 1
    results: 1
    address_low: 1
    address_high: 1


# The words of packets, CRC included. `boundary` strobes at each flag. With it, `intact` says
# whether the words since the last one were whole and had the right CRC.
PACKETS = wiring.Signature(
    {"words": Out(stream.Signature(16, always_ready=True)), "boundary": Out(1), "intact": Out(1)}
)

# A bit of `arriving` strobes as its field passes on `word`.
HEADER = wiring.Signature({"word": Out(16), "arriving": Out(Fields)})

# `received` strobes for a sound request, with `same_key` and `follows` valid. `accept` makes it
# the last accepted one.
ARRIVAL = wiring.Signature(
    {
        "received": Out(1),
        "same_key": Out(1, init=1),
        "follows": Out(1, init=1),
        "accept": In(1),
    }
)

# `valid` strobes once a request is judged, and one that passed has its bit of `acting` set.
# `finished` strobes as its work ends, with `underrun` if the core had too few words to answer.
REQUEST = wiring.Signature(
    {
        "valid": Out(1),
        "acting": Out(Commands),
        "status": Out(3),
        "state": Out(2),
        "finished": In(1),
        "underrun": In(1),
    }
)

# Result words are sent while `enable` is high. `satisfied` rises once the last has left.
COLLECTION = wiring.Signature({"enable": Out(1), "satisfied": In(1)})

# `word` is `of_reading`, `of_result` or neither. `in_result` lasts from a result's first word to
# the one that ends it, and `between` while no reading has passed in part.
TAPPED = wiring.Signature(
    {"word": Out(16), "paused": Out(1), "of_reading": Out(1), "between": Out(1)}
    | {"of_result": Out(1), "in_result": Out(1), "ends_result": Out(1)}
)

# The words of the link's RAM that a stream may use. A word is `fetched` in the third clock.
SPARE_RAM = wiring.Signature(
    {
        "writes": Out(1),
        "write_at": Out(8),
        "written": Out(16),
        "read_at": Out(8),
        "fetched": In(16),
    }
)

# `clear` starts a load, and `step` strobes for each word of it, which is on `data`.
LOAD = wiring.Signature({"clear": Out(1), "step": Out(1), "data": Out(16)})
