// Writes waves.vcd: after each clock, those of the words `shown` that have changed.
#include <cstdio>

template <size_t Count> void write_waves(const char *head, const word (&shown)[Count]) {
    static FILE *file = fopen("waves.vcd", "wb");
    static word before[Count], time;
    if (!time) fputs(head, file);
    fprintf(file, "#%llu\n1!\n", time);
    for (size_t code = 0; code < Count; code++) {
        const word value = shown[code];
        if (time && value == before[code]) continue;
        before[code] = value;
        putc('b', file);
        for (int bit = 63 - __builtin_clzll(value | 1); bit >= 0; bit--)
            putc('0' + (value >> bit & 1), file);
        fprintf(file, " %zu\n", code);
    }
    fprintf(file, "#%llu\n0!\n", time + 5);
    fflush(file);  // the program may be stopped at any clock
    time += 10;
}
