/* A table for people. On a terminal, the rows of each window take the place of those of the last.
 */
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/walk.h"
#include "mantis-sink/dispatch.h"
#include "mantis-sink/sinks.h"
#include "mantis-sink/table/picture.h"

enum {
    PLENTY = 1 << 20,
    BURST_GAP_MS = 100, /* Rows that come closer together than this are of one window. */
    REDRAW_EVERY_MS = 100,
};

struct config {
    bool redraw, scroll;
    int64_t widest_cell;
};

static const struct option_spec options[] = {
    {"redraw", OPT_FLAG, offsetof(struct config, redraw),
     .help = "take each burst of rows for a window, even without a window_end"},
    {"scroll", OPT_FLAG, offsetof(struct config, scroll), .help = "never redraw"},
    {"max-width", OPT_COUNT, offsetof(struct config, widest_cell), "N", "80",
     "cut a cell that is wider than this", .least = 2, .most = 10000},
    {0},
};

struct screen {
    size_t width, height;
};

struct sink {
    struct dispatch dispatch;
    const struct config *config;
    struct writer writer;
    struct picture picture;
    struct buffer rows, window_end;
    size_t row_count, rows_not_held;
    int64_t uncounted;

    enum { UNDECIDED, SCROLLING, REDRAWING } manner;
    size_t lines_drawn;
    int64_t drawn_at, idle_since;
};

static struct sink *sink_of(struct dispatch *dispatch) {
    return CONTAINER_OF(dispatch, struct sink, dispatch);
}

static struct screen screen_of(const struct sink *self) {
    struct winsize size = {0};
    if (self->writer.terminal)
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct screen){size.ws_col ? size.ws_col : SIZE_MAX,
                           size.ws_row > 3 ? size.ws_row : 24};
}

static size_t draw_rows(struct sink *self, size_t width, size_t most) {
    const struct text rows = buffer_text(&self->rows);
    size_t count = 0;
    for (const char *at = rows.data, *end; at < text_end(rows) && count < most;
         at = end + 1, count++) {
        end = rawmemchr(at, '\n');
        picture_draw_row(&self->picture, text_between(at, end), width, &self->writer.pending);
    }
    return count;
}

static void forget_rows(struct sink *self) {
    buffer_reset(&self->rows);
    self->row_count = self->rows_not_held = 0;
}

static void scroll(struct sink *self, bool new_heading, struct screen screen) {
    if (new_heading)
        picture_draw_heading(&self->picture, screen.width, &self->writer.pending);
    draw_rows(self, screen.width, SIZE_MAX);
    forget_rows(self);
}

/* The cursor cannot go back above the top of the screen, so no more is drawn than fits. */
static void redraw(struct sink *self, struct screen screen) {
    struct buffer *out = &self->writer.pending;
    const size_t all = self->row_count + self->rows_not_held, room = screen.height - 2;
    if (self->lines_drawn > 0)
        buffer_printf(out, "\r\033[%zuA\033[J", self->lines_drawn);
    picture_draw_heading(&self->picture, screen.width, out);
    const size_t shown = draw_rows(self, screen.width, all > room ? room - 1 : room);
    if (shown < all)
        buffer_printf(out, "and %zu more\n", all - shown);
    self->lines_drawn = 1 + shown + (shown < all);
}

static void draw(struct dispatch *dispatch) {
    struct sink *self = sink_of(dispatch);
    if (self->uncounted == 0)
        return;
    const bool new_heading = picture_fit(&self->picture, buffer_text(&self->rows));
    if (self->manner == REDRAWING)
        redraw(self, screen_of(self));
    else
        scroll(self, new_heading, screen_of(self));
    writer_put(&self->writer, TEXT(""), self->uncounted);
    writer_flush(&self->writer);
    self->uncounted = 0;
    self->drawn_at = clock_steady_ms();
}

static bool starts_window(struct sink *self, struct value window_end) {
    if (value_is_null(window_end))
        return self->idle_since != NEVER && clock_steady_ms() - self->idle_since >= BURST_GAP_MS;
    self->picture.cell.length = 0;
    value_write(&self->picture.cell, window_end);
    if (text_equals(buffer_text(&self->picture.cell), buffer_text(&self->window_end)))
        return false;
    self->window_end.length = 0;
    value_write(&self->window_end, window_end);
    return true;
}

static void take(struct dispatch *dispatch, struct text event) {
    struct sink *self = sink_of(dispatch);
    const struct value window_end =
        self->manner == SCROLLING ? MISSING_VALUE : json_get(json_object_in(event), "window_end");
    if (self->manner == UNDECIDED)
        self->manner = self->config->redraw || !value_is_null(window_end) ? REDRAWING : SCROLLING;
    if (self->manner == REDRAWING && starts_window(self, window_end)) {
        draw(dispatch);
        forget_rows(self);
    }
    self->idle_since = NEVER;
    self->uncounted++;
    if (self->manner == REDRAWING && self->rows.length >= PLENTY) {
        self->rows_not_held++;
        return;
    }
    buffer_append_text(&self->rows, event);
    buffer_append_byte(&self->rows, '\n');
    self->row_count++;
    if (self->rows.length >= PLENTY)
        draw(dispatch);
}

static int64_t attend(struct dispatch *dispatch, bool idle) {
    struct sink *self = sink_of(dispatch);
    const int64_t now = clock_steady_ms();
    if (idle || now - self->drawn_at >= REDRAW_EVERY_MS)
        draw(dispatch);
    self->idle_since = idle ? time_min(self->idle_since, now) : self->idle_since;
    return NEVER;
}

static void run_table(struct errand *errand) {
    static const struct carrier carrier = {take, attend, draw, NULL};
    const struct config *config = errand->config;
    struct sink self = {.config = config,
                        .writer = writer_for_stdout(errand->run),
                        .picture = {.widest_cell = (size_t)config->widest_cell},
                        .drawn_at = clock_steady_ms(),
                        .idle_since = NEVER};
    const char *terminal = getenv("TERM");
    const bool can_redraw = self.writer.terminal && !(terminal && strcmp(terminal, "dumb") == 0);
    self.manner = can_redraw && !config->scroll ? UNDECIDED : SCROLLING;
    const struct format_options as_it_is = {0};
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), usual = uselocale(utf8);
    dispatch_open(&self.dispatch, errand, &as_it_is, FORMAT_NDJSON);
    dispatch_run(&self.dispatch, &carrier);
    dispatch_close(&self.dispatch);
    uselocale(usual);
    if (utf8)
        freelocale(utf8);
    writer_close(&self.writer);
    picture_free(&self.picture);
    buffer_free(&self.rows);
    buffer_free(&self.window_end);
}

static int check(struct errand *errand, struct error *err) {
    const struct config *config = errand->config;
    errand->writes_stdout = true;
    return config->redraw && config->scroll ? error_set(err, "give --redraw or --scroll, not both")
                                            : 0;
}

const struct connector table_sink = {
    .name = "table",
    .summary = "align the events in columns, and on a terminal redraw them as each window arrives",
    .options = options,
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_table,
};
