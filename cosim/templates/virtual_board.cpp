// Each 0 or 1 on stdin is held on the rx pin for one bit time, after which the level of the tx pin
// goes to stdout. A line in gives a line out. DIVISOR is the number of clocks in a bit time.
#include <cstdio>

#include "design.h"

int main() {
    static cxxrtl_design::p_top top;
    for (int level; (level = std::getchar()) != EOF;) {
        if (level == '\n') {
            std::putchar(level);
            std::fflush(stdout);
            continue;
        }
        top.p_rx.set(level == '1');
        for (int clock = 0; clock < DIVISOR; clock++) {
            // Nothing happens on a falling edge, so none is simulated. That halves the time.
            top.prev_p_clk.set(false);
            top.p_clk.set(true);
            top.step();
        }
        std::putchar(top.p_tx.get<bool>() ? '1' : '0');
    }
}
