// Clocks a bench: commands come from standard input and records go to standard output.
#include <cstdio>
#include <cstring>

static Top top;

static void next_command() {
    auto &command = top.p_command.data;
    if (!fread(command, sizeof command, 1, stdin)) memset(command, 0, sizeof command);
}

int main(int argc, char **argv) {
    constexpr size_t page = 1 << 13, slots = top.p_records.bits / 64;
    static uint64_t waiting[page + slots];
    size_t count = 0;
    next_command();
    for (;;) {
        top.clock();
        const uint32_t *records = top.p_records.data;
        for (size_t slot = 0; slot < slots; slot++)
            if (uint64_t record = uint64_t(records[2 * slot + 1]) << 32 | records[2 * slot])
                waiting[count++] = record;
        if (count >= page || top.p_done.data[0]) fwrite(waiting, 8, count, stdout), count = 0;
        if (top.p_done.data[0]) return 0;
        if (top.p_take.data[0]) next_command();
    }
}
