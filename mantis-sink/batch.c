#include "mantis-sink/batch.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"

void batch_add(struct batch *batch, const struct dispatch *dispatch, struct text record,
               bool newline) {
    buffer_append_text(&batch->bytes, record);
    buffer_append(&batch->bytes, "\n", newline);
    if (dispatch->run->options.rejects) {
        buffer_append_text(&batch->lines, dispatch->feed.line);
        buffer_append_byte(&batch->lines, '\n');
    }
    if (batch->count == batch->capacity)
        batch->parcels =
            xgrow(batch->parcels, &batch->capacity, batch->count + 1, sizeof *batch->parcels);
    batch->parcels[batch->count++] =
        (struct parcel){batch->bytes.length, batch->lines.length, dispatch->feed.lines};
}

static struct parcel before(const struct batch *batch, size_t index) {
    return index > 0 ? batch->parcels[index - 1] : (struct parcel){0};
}

static void drop_start(struct buffer *buffer, size_t length) {
    if (length == buffer->length)
        buffer_reset(buffer);
    else
        memmove(buffer->data, buffer->data + length, buffer->length -= length);
}

void batch_drop_first(struct batch *batch, size_t count) {
    const struct parcel last = before(batch, count);
    drop_start(&batch->bytes, last.bytes_end);
    drop_start(&batch->lines, last.line_end);
    batch->count -= count;
    for (size_t i = 0; i < batch->count; i++) {
        const struct parcel kept = batch->parcels[count + i];
        batch->parcels[i] = (struct parcel){kept.bytes_end - last.bytes_end,
                                            kept.line_end - last.line_end, kept.line_number};
    }
}

void batch_free(struct batch *batch) {
    buffer_free(&batch->bytes);
    buffer_free(&batch->lines);
    free(batch->parcels);
}

struct text batch_bytes(const struct batch *batch, size_t first, size_t end) {
    const char *all = buffer_text(&batch->bytes).data;
    return text_between(all + before(batch, first).bytes_end, all + before(batch, end).bytes_end);
}

struct text batch_lines(const struct batch *batch, size_t first, size_t end) {
    const char *all = buffer_text(&batch->lines).data;
    return text_between(all + before(batch, first).line_end, all + before(batch, end).line_end);
}
