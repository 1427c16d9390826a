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

// A part computes `count` words of `next` from `now`. A word's `readers` has a bit for each part.
struct Part {
    void (*compute)();
    size_t first, count;
};
extern word now[], next[];
extern const word readers[];
extern const Part parts[];

// Returns the parts that read a word that has changed.
inline word commit(size_t first, size_t count) {
    word woken = 0;
    for (size_t at = first; at < first + count; at++) {
        woken |= readers[at] & -word(now[at] != next[at]);
        now[at] = next[at];
    }
    return woken;
}

inline word run_parts(word awake) {
    word woken = 0;
    for (word left = awake; left; left &= left - 1) parts[__builtin_ctzll(left)].compute();
    for (word left = awake; left; left &= left - 1) {
        const Part &part = parts[__builtin_ctzll(left)];
        woken |= commit(part.first, part.count);
    }
    return woken;
}

inline word shift_left(word value, word by) { return by < 64 ? value << by : 0; }
inline word shift_right(word value, word by) { return by < 64 ? value >> by : 0; }
inline word shift_signed(int64_t value, word by) { return value >> (by < 64 ? by : 63); }
inline word shift_either_way(word value, int64_t by) {
    return by < 0 ? shift_left(value, -by) : shift_right(value, by);
}
