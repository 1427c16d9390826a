// A line on stdin gives a line on stdout. DIVISOR is the number of clocks in a bit time.
//
//   0110...        each level is held on rx for a bit time; gives tx once in each of its bit times
//   r NAME         gives the rows of the memory whose name ends so, in hex
//   w NAME ROW...  fills that memory
//
// With FAST_DIVISOR the top has a sensor, and tx's bits last that long while the port `fast` is on.
//
//   f NUMBER       sets the port `flaws`
//   s FIRST AGAIN PATH   plays a file of samples from the row FIRST, and after its end from AGAIN
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

static Top top;

#ifdef FAST_DIVISOR
static std::vector<decltype(top.p_sample)> samples(1);
static size_t place, again;

static void play(char *line) {
    place = strtoul(line, &line, 10), again = strtoul(line, &line, 10);
    FILE *file = fopen(line + 1, "rb");
    samples.clear();
    while (fread(&top.p_sample, sizeof top.p_sample, 1, file)) samples.push_back(top.p_sample);
    fclose(file);
    top.p_sample = samples[place];
}

static int clock_and_tell_bit_time() {
    top.clock();
    if (top.p_take.data[0]) top.p_sample = samples[place = place + 1 < samples.size() ? place + 1 : again];
    return top.p_fast.data[0] ? FAST_DIVISOR : DIVISOR;
}
#else
static int clock_and_tell_bit_time() { return top.clock(), DIVISOR; }
#endif

static void run(const char *levels) {
    static int clocks = 0;
    for (; *levels; levels++) {
        top.p_rx.data[0] = *levels == '1';
        for (int clock = 0; clock < DIVISOR; clock++)
            if (++clocks >= clock_and_tell_bit_time()) clocks = 0, putchar('0' + top.p_tx.data[0]);
    }
}

static void visit_memory(bool writes, char *line) {
    const size_t length = strcspn(line, " ");
    char *rows = line + length;
    for (const NamedMemory *memory = memories; memory->name; memory++) {
        const size_t own = strlen(memory->name);
        if (own < length || strncmp(memory->name + own - length, line, length)) continue;
        for (size_t row = 0; row < memory->count; row++)
            if (writes) memory->rows[row] = strtoull(rows, &rows, 16);
            else printf("%llx ", memory->rows[row]);
        top.wake();
        return;
    }
}

int main(int argc, char **argv) {
    char *line = nullptr;
    size_t room = 0;
    for (ssize_t length; (length = getline(&line, &room, stdin)) > 0; puts(""), fflush(stdout)) {
        line[length - 1] = 0;
        if (*line == 'r' || *line == 'w') visit_memory(*line == 'w', line + 2);
#ifdef FAST_DIVISOR
        else if (*line == 'f') top.p_flaws.data[0] = atoi(line + 2);
        else if (*line == 's') play(line + 2);
#endif
        else run(line);
    }
    return 0;
}
