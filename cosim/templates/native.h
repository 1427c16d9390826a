// What the native simulator's code stands on. That code defines `Top`, with these members:
//
//   p_NAME   a port
//   clock()  with the inputs set, gives the outputs of this clock and takes the rising edge
//   wake()   after a change to the rows of one of `memories`
//
// The port `rst` stays low.
#include <cstddef>
#include <cstdint>

typedef unsigned long long word;

template <size_t Bits> struct Port {
    static constexpr size_t bits = Bits;
    uint32_t data[(Bits + 31) / 32];
};

template <word Rows, word First> struct Memory {
    word rows[Rows];

    word read(word address) const { return address - First < Rows ? rows[address - First] : 0; }
    // Whether it changes anything.
    bool write(word address, word data, word enables) {
        if (!enables || address - First >= Rows) return false;
        const word flips = (rows[address - First] ^ data) & enables;
        rows[address - First] ^= flips;
        return flips;
    }
};

// The list ends with one that has no name.
struct NamedMemory {
    const char *name;
    word *rows;
    size_t count;
};

// A part takes its registers over the clock's edge, and returns a bit for each part that reads one
// that has changed. Kept apart, the parts compile quickly.
#define PART __attribute__((noinline)) static word
extern word now[];

inline word shift_left(word value, word by) { return by < 64 ? value << by : 0; }
inline word shift_right(word value, word by) { return by < 64 ? value >> by : 0; }
inline word shift_signed(int64_t value, word by) { return value >> (by < 64 ? by : 63); }
inline word shift_either_way(word value, int64_t by) {
    return by < 0 ? shift_left(value, -by) : shift_right(value, by);
}
