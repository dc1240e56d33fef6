/* A TCP server that appends all that it is sent to the file "received", and a line for each
 * connection to "connections", both in the current folder.
 *
 *     recorder PORT */
#include "tests/tools/loopback.h"

static void record(struct peer *peer) {
    char block[1 << 16];
    append_to_file("connections", TEXT("connected\n"));
    for (ssize_t got; (got = read(peer->socket, block, sizeof block)) > 0;)
        append_to_file("received", (struct text){block, (size_t)got});
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: recorder PORT");
    append_to_file("connections", TEXT(""));
    append_to_file("received", TEXT(""));
    serve_for_ever(whole_number(argv[1]), record);
}
