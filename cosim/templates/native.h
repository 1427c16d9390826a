// What the native simulator's code stands on. That code defines `Top`, with these members:
//
//   p_NAME   a port
//   clock()  with the inputs set, gives the outputs of this clock and takes the rising edge
//   wake()   after a change to the rows of one of `memories`
//
// The port `rst` stays low.
#include <cstddef>
#include <cstdint>
#include <cstring>

typedef unsigned long long word;

template <size_t Bits> struct Port {
    static constexpr size_t bits = Bits;
    uint32_t data[(Bits + 31) / 32];
};

template <word Rows, word First> struct Memory {
    word rows[Rows];

    word read(word address) const { return address - First < Rows ? rows[address - First] : 0; }
};

// A clock's writes wait here until every part has read.
template <size_t Most> struct Writes {
    struct { word *row, data, enables, readers; } waiting[Most + 1];
    size_t count;

    template <word Rows, word First>
    void post(Memory<Rows, First> &memory, word address, word data, word enables, word readers) {
        if (address - First < Rows)
            waiting[count++] = {&memory.rows[address - First], data, enables, readers};
    }
    // Returns the readers of the memories that change.
    word carry_out() {
        word woken = 0;
        for (auto *write = waiting; write < waiting + count; write++) {
            const word flips = (*write->row ^ write->data) & write->enables;
            *write->row ^= flips;
            woken |= write->readers & -word(flips != 0);
        }
        count = 0;
        return woken;
    }
};

// The list ends with one that has no name.
struct NamedMemory {
    const char *name;
    word *rows;
    size_t count;
};

// A part works out its registers' next values, and returns a bit for each part that reads one
// that will change. Kept apart, the parts compile quickly.
#define PART __attribute__((noinline)) word
#define SET(name, value) next.name = value, woken |= name##_readers & -word(next.name != now.name)

// The library's is faster than what a compiler would write out in its place.
static void *(*volatile const copy)(void *, const void *, size_t) = memcpy;

// Whether two states differ in the words from First up to End.
template <size_t First, size_t End, typename State>
inline bool differ(const State &a, const State &b) {
    typedef word __attribute__((may_alias)) part;
    for (size_t at = First; at < End; at++)
        if (((const part *)&a)[at] != ((const part *)&b)[at]) return true;
    return false;
}

inline word shift_left(word value, word by) { return by < 64 ? value << by : 0; }
inline word shift_right(word value, word by) { return by < 64 ? value >> by : 0; }
inline word shift_signed(int64_t value, word by) { return value >> (by < 64 ? by : 63); }
inline word shift_either_way(word value, int64_t by) {
    return by < 0 ? shift_left(value, -by) : shift_right(value, by);
}
