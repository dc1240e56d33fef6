/* idle-publisher ADDRESS COUNT: publishes so many times to a source with no subscriber, and prints
 * the CPU time of one call in picoseconds. Fails if any event was taken. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "libpublish/mantis-publish.h"
#include "tests/bench/nanoseconds.h"

int main(int argc, char **argv) {
    static const char event[] = "{\"path\":\"/cart\",\"status\":200}";
    const long long count = argc == 3 ? strtoll(argv[2], NULL, 10) : 0;
    if (count <= 0)
        errx(2, "usage: idle-publisher ADDRESS COUNT");
    char message[MANTIS_MESSAGE_SIZE];
    struct mantis_publisher *publisher = mantis_publisher_open(argv[1], NULL, message);
    if (!publisher)
        errx(1, "%s", message);
    struct mantis_stream *stream = mantis_publisher_stream(publisher, NULL);
    if (!stream || mantis_publisher_ready(publisher, 30000) != 0)
        errx(1, "%s never answered", argv[1]);

    long long unwanted = 0;
    const int64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    for (long long i = 0; i < count; i++)
        unwanted += mantis_publish(stream, event, sizeof event - 1) == MANTIS_NOT_WANTED;
    const int64_t spent = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;

    mantis_publisher_close(publisher);
    if (unwanted != count)
        errx(1, "%lld events were taken", count - unwanted);
    printf("%lld\n", 1000 * spent / count);
    return 0;
}
