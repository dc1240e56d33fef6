#include "mql/code/sampling.h"

#include <math.h>

#include "libcommon/base/utf8.h"
#include "mql/code/functions.h"
#include "mql/code/text_form.h"
#include "mql/lang/tree.h"

uint32_t java_hash(struct text text) {
    uint32_t hash = 0;
    for (const char *at = text.data; at < text_end(text);) {
        uint32_t unit = utf8_next(&at);
        if (unit > 0xFFFF) {
            hash = 31 * hash + 0xD800 + ((unit - 0x10000) >> 10);
            unit = 0xDC00 + (unit & 0x3FF);
        }
        hash = 31 * hash + unit;
    }
    return hash;
}

static uint32_t rotate(uint32_t word, uint32_t by) {
    return word << by | word >> (32 - by);
}

/* MurmurHash3, x86 and 32 bits, of one word with seed 0. */
static uint32_t murmur(uint32_t word) {
    uint32_t hash = rotate(rotate(word * 0xcc9e2d51, 15) * 0x1b873593, 13) * 5 + 0xe6546b64;
    hash ^= sizeof word;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

uint32_t sticky_hash(struct text salted) {
    const uint32_t plain = java_hash(salted), hash = plain ? murmur(plain) : 0;
    return hash > INT32_MAX ? -hash : hash;
}

static struct value sticky(struct machine *machine, const struct instruction *at) {
    const struct sample_clause *sample = at->detail;
    struct buffer *key = machine_result(machine, at);
    for (uint32_t i = 0; i < at->count; i++)
        if (!value_is_null(ARG(i)))
            text_form_append(key, ARG(i));
    if (key->length == 0)
        return value_of_bool(false);
    number_write(key, value_of_int(sample->salt));
    return value_of_bool(fmod(sticky_hash(buffer_text(key)), sample->factor) < sample->threshold);
}

static struct value at_random(struct machine *machine, const struct instruction *at) {
    const struct sample_clause *sample = at->detail;
    return value_of_bool(random_fraction(&machine->random) * sample->factor < sample->threshold);
}

const struct function sample_random_function = {.name = "sample_random", .run = at_random};
const struct function sample_sticky_function = {.name = "sample_sticky", .run = sticky};
