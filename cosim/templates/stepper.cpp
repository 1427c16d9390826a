// One clock for each value of the port `given` on stdin. The port `seen` goes to stdout.
#include <cstdio>

static Top top;

int main(int argc, char **argv) {
    while (fread(&top.p_given, sizeof top.p_given, 1, stdin)) {
        top.clock();
        fwrite(&top.p_seen, sizeof top.p_seen, 1, stdout);
        fflush(stdout);
    }
    return 0;
}
