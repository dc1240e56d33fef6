#include "libcommon/json/duplicates.h"

#include "libcommon/json/merge.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"

enum { FEW_KEYS = 32 };

/* Nearly every object is small, and is cleared by comparing its keys with each other. */
static bool may_have_duplicates(struct value object) {
    struct value keys[FEW_KEYS + 1], value;
    size_t count = 0;
    for (struct walk walk = walk_start(object); walk_next(&walk, &keys[count], &value); count++) {
        if (count == FEW_KEYS || string_has_escapes(keys[count]))
            return true;
        for (size_t i = 0; i < count; i++)
            if (text_equals(value_span(keys[i]), value_span(keys[count])))
                return true;
    }
    return false;
}

struct value json_without_duplicates(struct value value, struct buffer *spare) {
    if (value.kind != VALUE_OBJECT || !may_have_duplicates(value))
        return value;
    spare->length = 0;
    json_merge(spare, &value, 1);
    return value_of_json(buffer_text(spare));
}
