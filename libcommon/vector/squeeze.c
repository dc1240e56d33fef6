#include "libcommon/vector/squeeze.h"

#define PLACE(n, bit)                                                                              \
    ((n) >> (bit)&1 ? (uint64_t)(bit) << 8 * __builtin_popcount((n) % (1U << (bit))) : 0)
#define ROW(n)                                                                                     \
    (PLACE(n, 1) | PLACE(n, 2) | PLACE(n, 3) | PLACE(n, 4) | PLACE(n, 5) | PLACE(n, 6) |           \
     PLACE(n, 7))
#define ROWS_4(n) ROW(n), ROW((n) + 1), ROW((n) + 2), ROW((n) + 3)
#define ROWS_16(n) ROWS_4(n), ROWS_4((n) + 4), ROWS_4((n) + 8), ROWS_4((n) + 12)
#define ROWS_64(n) ROWS_16(n), ROWS_16((n) + 16), ROWS_16((n) + 32), ROWS_16((n) + 48)

const uint64_t places_of_bits[256] = {ROWS_64(0U), ROWS_64(64U), ROWS_64(128U), ROWS_64(192U)};
