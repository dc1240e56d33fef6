#include "libcommon/json/seek.h"

#include "libcommon/vector/bits.h"

/* Returns false once there is doubt. Only \u and \/ give a character a second spelling. */
static bool look_at(const char *at, const char *end, struct text key, struct sighting *seen) {
    const bool is_key = text_starts_with(text_between(at, end), key) && at != seen->quote;
    if ((*at == '\\' && (at[1] == 'u' || (at[1] == '/' && memchr(key.data, '/', key.length)))) ||
        (is_key && seen->kind == SEEN_ONCE))
        *seen = (struct sighting){.kind = SEEN_IN_DOUBT};
    else if (is_key)
        *seen = (struct sighting){SEEN_ONCE, at};
    return seen->kind != SEEN_IN_DOUBT;
}

#ifdef VECTOR_NAME

/* Marks each backslash of 64 bytes, and each place that starts and ends as the key does. */
VECTOR_INLINE uint64_t suspects_at(const char *at, struct text key) {
    const size_t last = key.length - 2;
    uint64_t suspects = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 64; i += sizeof(window)) {
        const window like_key = (load_window(at + i + 1) == (int8_t)key.data[1]) &
                                (load_window(at + i + last) == (int8_t)key.data[last]) &
                                (load_window(at + i + last + 1) == '"');
        suspects |= match_bits(like_key | (load_window(at + i) == '\\')) << i;
    }
    return suspects;
}

/* Returns how far it got. The last stride overlaps the one before. */
VECTOR static size_t seek_in_strides(struct text json, struct text key, struct sighting *seen) {
    const size_t strided = json.length - key.length;
    for (size_t i = 0; i < strided; i += 64) {
        const char *at = json.data + (i < strided - 64 ? i : strided - 64);
        for (uint64_t left = suspects_at(at, key); left; left &= left - 1)
            if (!look_at(at + lowest_bit(left), text_end(json), key, seen))
                return json.length;
    }
    return strided;
}

#endif

/* Past the strides there is no room for the key, but there is for an escape. */
struct sighting json_seek(struct text json, struct text key) {
    struct sighting seen = {.kind = SEEN_NOWHERE};
    const char *end = text_end(json);
    size_t strided = 0;
#ifdef VECTOR_NAME
    if (json.length >= 64 + key.length && vectors_supported())
        strided = seek_in_strides(json, key, &seen);
#endif
    for (const char *at = json.data + strided; at < end; at++)
        if ((*at == '\\' || (*at == '"' && strided == 0)) && !look_at(at, end, key, &seen))
            break;
    return seen;
}
