#include "libcommon/event/window.h"

#ifdef VECTOR_NAME

#define FULL_OF(byte)                                                                              \
    { [0 ... WINDOW - 1] = (byte) }
#define FROM_4(byte) FULL_OF(byte), FULL_OF((byte) + 1), FULL_OF((byte) + 2), FULL_OF((byte) + 3)
#define FROM_16(byte) FROM_4(byte), FROM_4((byte) + 4), FROM_4((byte) + 8), FROM_4((byte) + 12)
#define FROM_64(byte)                                                                              \
    FROM_16(byte), FROM_16((byte) + 16), FROM_16((byte) + 32), FROM_16((byte) + 48)

_Alignas(window) const uint8_t windows_full_of[256][WINDOW] = {FROM_64(0), FROM_64(64),
                                                               FROM_64(128), FROM_64(192)};

#endif
