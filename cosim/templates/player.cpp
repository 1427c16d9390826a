// Clocks the bench: commands come from standard input and records go to standard output.
#include <cstdio>
#include <cstdlib>
#include "design.h"
#ifdef WAVEFORM
#include <cxxrtl/cxxrtl_vcd.h>
#endif

static cxxrtl_design::p_top top;

static void next_command() {
    uint64_t command = 0;  // STOP, if the input has ended
    fread(&command, sizeof command, 1, stdin);
    top.p_command.set(command);
}

// A port of the design is a wire or a plain value, as Yosys finds best.
template <size_t Bits> const uint32_t *chunks(const cxxrtl::value<Bits> &v) { return v.data; }
template <size_t Bits> const uint32_t *chunks(const cxxrtl::wire<Bits> &w) { return w.curr.data; }

int main(int argc, char **argv) {
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
#ifdef MUTANTS
    top.p_mutant.set<uint32_t>(atoi(argv[1]));
#endif
#ifdef WAVEFORM
    cxxrtl::debug_items items;
    top.debug_info(&items, nullptr, "top ");
    cxxrtl::vcd_writer vcd;
    vcd.timescale(1, "ns");
    vcd.add_without_memories(items);
    FILE *waves = fopen("waves.vcd", "wb");
    uint64_t time = 0;
    auto sample = [&] {
        top.step();
        vcd.sample(time += 5);
        fwrite(vcd.buffer.data(), 1, vcd.buffer.size(), waves);
        vcd.buffer.clear();
    };
    const bool waveform = true;
#else
    auto sample = [] {};
    const bool waveform = false;
#endif

    next_command();
    // Where no logic feeds back on itself, one pass gives both a clock's outputs and the next state.
    const bool one_pass = top.eval() && !waveform;
    for (;;) {
        top.p_clk.set(one_pass);
        if (one_pass) {
            top.prev_p_clk.set(false);
            top.eval();
        } else {
            top.step();
            sample();
        }
        const uint32_t *records = chunks(top.p_records);
        for (size_t chunk = 0; chunk < top.p_records.bits / 32; chunk += 2) {
            uint64_t record = uint64_t(records[chunk + 1]) << 32 | records[chunk];
            if (record) fwrite(&record, sizeof record, 1, stdout);
        }
        if (top.p_done.get<bool>()) return 0;
        bool take = top.p_take.get<bool>();
        top.p_clk.set(true);
        one_pass ? top.commit() : top.step();
        if (take) next_command();
        sample();
    }
}
