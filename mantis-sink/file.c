/* A compressed file is written a whole member at a time, so it can always be read, and added to. */
#include "mantis-sink/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/event/scanner.h"
#include "libcommon/format/packing.h"
#include "mantis-sink/dispatch.h"
#include "mantis-sink/file/content.h"
#include "mantis-sink/sinks.h"
#include "mql/run/driver.h"

enum { PLENTY = 1 << 20, PACK_WITHIN_MS = 1000 }; /* Small members pack badly. */

static const struct option_spec options[] = {
    {"truncate", OPT_FLAG, offsetof(struct file_config, truncate), .help = "empty the file first"},
    {0},
};

struct sink {
    struct dispatch dispatch;
    const struct file_config *config;
    struct writer writer;
    struct buffer unwritten, packed;
    int64_t unwritten_count, unwritten_since;
    int64_t size;   /* Of the file, before compression. */
    int64_t due_at; /* For rotation, by the wall clock. */
    int64_t last_stamp;
};

static struct sink *sink_of(struct dispatch *dispatch) {
    return CONTAINER_OF(dispatch, struct sink, dispatch);
}

static int open_output(const struct file_config *config, bool truncate, struct error *err) {
    const int fd = file_open_to_append(config->path, files_standard_input(),
                                       config->layout.compression == COMPRESSION_NONE, err);
    if (fd < 0 || file_kind(fd) != FILE_REGULAR)
        return fd;
    if (truncate && ftruncate(fd, 0) < 0)
        error_set_errno(err, "%s", config->path);
    else if (file_sync_folder_of(config->path, err) == 0)
        return fd;
    close(fd);
    return -1;
}

static struct writer open_writer(const struct errand *errand) {
    const struct file_config *config = errand->config;
    if (errand->writes_stdout)
        return writer_for_stdout(errand->run);
    struct error err;
    const int fd = errand->run->halted ? -1 : open_output(config, config->truncate, &err);
    if (fd < 0 && !errand->run->halted)
        run_fail(errand->run, &err);
    return writer_new(errand->run, fd, config->path, WRITER_OUTPUT);
}

static void add(struct sink *self, struct text bytes) {
    buffer_append_text(&self->unwritten, bytes);
    self->size += (int64_t)bytes.length;
}

/* What we add must be packed as the rest is, and have its columns. */
static int study_content(struct sink *self, struct error *err) {
    const struct file_config *config = self->config;
    struct content content = {0};
    struct buffer padded = {0};
    int status = content_survey(&content, config->path, config->layout.compression, err);
    if (status == 0 && content.size > 0 && format_is_tabular(config->layout.format) &&
        !config->format.no_header &&
        encoder_adopt_header(&self->dispatch.encoder,
                             scanner_pad(&padded, buffer_text(&content.start)), err) < 0)
        status = error_prefix(err, config->path);
    self->size = content.size;
    if (status == 0 && content.unended)
        add(self, TEXT("\n"));
    buffer_free(&content.start);
    buffer_free(&padded);
    return status;
}

/* gzip and zstd refuse a file of no bytes. */
static void begin_file(struct sink *self) {
    buffer_reset(&self->packed);
    pack(self->config->layout.compression, TEXT(""), &self->packed);
    writer_put(&self->writer, buffer_text(&self->packed), 0);
    writer_flush(&self->writer);
}

static int take_stock(struct sink *self, struct error *err) {
    const struct file_config *config = self->config;
    struct stat status;
    const bool is_own_file = self->writer.fd != STDOUT_FILENO &&
                             fstat(self->writer.fd, &status) == 0 && S_ISREG(status.st_mode);
    if (!is_own_file && config->rotation.given.count > 0)
        return error_set(err, "--rotate needs a regular file, and %s is not one", config->path);
    if (!is_own_file || status.st_size == 0) {
        begin_file(self);
        return 0;
    }
    if (study_content(self, err) < 0)
        return -1;
    if (self->size > 0)
        self->due_at = rotation_due_at(&config->rotation, 1000 * status.st_mtime);
    return 0;
}

static void write_out(struct sink *self) {
    struct text bytes = buffer_text(&self->unwritten);
    if (bytes.length > 0 && self->config->layout.compression != COMPRESSION_NONE) {
        buffer_reset(&self->packed);
        pack(self->config->layout.compression, bytes, &self->packed);
        bytes = buffer_text(&self->packed);
    }
    writer_put(&self->writer, bytes, self->unwritten_count);
    writer_flush(&self->writer);
    buffer_reset(&self->unwritten);
    self->unwritten_count = 0;
}

/* out.csv.gz becomes out-20240131T120000.000Z.csv.gz. */
static int move_aside(struct sink *self, struct error *err) {
    const char *path = self->config->path, *extensions = layout_extensions(path);
    struct buffer name = {0};
    int status;
    do {
        name.length = 0;
        buffer_printf(&name, "%.*s-", TEXT_FORMAT(text_between(path, extensions)));
        self->last_stamp = time_max(clock_wall_ms(), self->last_stamp + 1);
        rotation_write_stamp(&name, self->last_stamp);
        buffer_printf(&name, "%s", extensions);
    } while ((status = file_rename_to_new(path, name.data)) < 0 && errno == EEXIST);
    if (status < 0) /* Somebody else may have moved it already. */
        status =
            errno == ENOENT ? 0 : error_set_errno(err, "cannot rename %s to %s", path, name.data);
    buffer_free(&name);
    return status;
}

static void rotate(struct sink *self) {
    struct run *run = self->dispatch.run;
    write_out(self);
    writer_close(&self->writer);
    struct error err;
    const int fd = self->writer.broken || move_aside(self, &err) < 0
                       ? -1
                       : open_output(self->config, false, &err);
    if (fd < 0 && !self->writer.broken)
        run_fail(run, &err);
    self->writer = writer_new(run, fd, self->config->path, WRITER_OUTPUT);
    self->writer.broken = fd < 0;
    self->size = 0;
    self->due_at = NEVER;
    begin_file(self);
}

static void take(struct dispatch *dispatch, struct text record) {
    struct sink *self = sink_of(dispatch);
    const struct rotation *rotation = &self->config->rotation;
    if (self->size > 0 && (int64_t)record.length >= rotation->bytes - self->size)
        rotate(self);
    if (self->unwritten_count++ == 0)
        self->unwritten_since = clock_steady_ms();
    if (self->size == 0) {
        self->due_at = rotation_due_at(rotation, clock_wall_ms());
        add(self, encoder_header(&dispatch->encoder));
    }
    add(self, record);
    add(self, TEXT("\n"));
    if (self->unwritten.length >= PLENTY)
        write_out(self);
}

static int64_t attend(struct dispatch *dispatch, bool idle UNUSED) {
    struct sink *self = sink_of(dispatch);
    const int64_t hold_ms =
        self->config->layout.compression == COMPRESSION_NONE ? 0 : PACK_WITHIN_MS;
    const int64_t left = self->unwritten_since + hold_ms - clock_steady_ms(), now = clock_wall_ms();
    if (now >= self->due_at)
        rotate(self);
    else if (self->unwritten_count > 0 && left <= 0)
        write_out(self);
    return time_min(self->unwritten_count > 0 ? left : NEVER, self->due_at - now);
}

static void settle(struct dispatch *dispatch) {
    struct sink *self = sink_of(dispatch);
    write_out(self);
    writer_sync(&self->writer);
}

/* With --columns, a table of no rows still has its header. */
static void end_file(struct sink *self) {
    if (self->size == 0 && !self->dispatch.run->halted && self->config->rotation.given.count == 0) {
        add(self, encoder_header(&self->dispatch.encoder));
        write_out(self);
    }
    writer_close(&self->writer);
}

static void encode_into(struct errand *errand, struct writer writer) {
    static const struct carrier carrier = {take, attend, settle, NULL};
    const struct file_config *config = errand->config;
    struct sink self = {.config = config, .writer = writer, .due_at = NEVER};
    struct error err;
    if (dispatch_open(&self.dispatch, errand, &config->format, config->layout.format) &&
        take_stock(&self, &err) < 0)
        run_fail(errand->run, &err);
    if (!errand->run->halted)
        attend(&self.dispatch, true);
    dispatch_run(&self.dispatch, &carrier);
    end_file(&self);
    dispatch_close(&self.dispatch);
    buffer_free(&self.unwritten);
    buffer_free(&self.packed);
}

static bool is_plain(const struct file_config *config) {
    return config->layout.format == FORMAT_NDJSON &&
           config->layout.compression == COMPRESSION_NONE && config->rotation.given.count == 0;
}

void file_sink_run(struct errand *errand) {
    const struct file_config *config = errand->config;
    const struct writer writer = open_writer(errand);
    const enum format named = layout_of_file(&config->format, config->path).format;
    if (named == FORMAT_LOGFMT || named == FORMAT_TEXT)
        report("%s gets newline JSON, as no sink writes %s; read it back with --format ndjson",
               config->path, format_name(named));
    if (!is_plain(config))
        encode_into(errand, writer);
    else if (errand->writes_stdout)
        errand_copy(errand, errand->input, writer, false);
    else
        driver_copy(errand->input, writer, errand->settings->event);
}

int file_sink_check(struct errand *errand, const char *path, struct error *err) {
    struct file_config *config = errand->config;
    errand->writes_stdout = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    if (format_check_writing(&config->format, errand->arena, err) < 0 ||
        rotation_check(&config->rotation, err) < 0)
        return -1;
    if (errand->writes_stdout && config->rotation.given.count > 0)
        return error_set(err, "standard output cannot be rotated");
    config->path = path;
    config->layout = layout_to_write(&config->format, path);
    errand->relays = errand->writes_stdout && is_plain(config);
    return format_check_fit(&config->format, config->layout.format, err);
}

static int check(struct errand *errand, struct error *err) {
    return file_sink_check(errand, errand->operands.items[0], err);
}

const struct connector file_sink = {
    .name = "file",
    .operands = "PATH",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "append to a file, and make it durable at the end",
    .options = options,
    .more_options = {{writing_option_specs, offsetof(struct file_config, format)},
                     {compression_option_specs, offsetof(struct file_config, format)},
                     {rotation_option_specs, offsetof(struct file_config, rotation)}},
    .config_size = sizeof(struct file_config),
    .check = check,
    .run = file_sink_run,
};
