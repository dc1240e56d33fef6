/* The formats that events come in and go out in, and how a user names one. */
#ifndef LIBCOMMON_FORMAT_FORMAT_H
#define LIBCOMMON_FORMAT_FORMAT_H

#include "libcommon/cli/options.h"

enum format { FORMAT_NDJSON, FORMAT_CSV, FORMAT_TSV, FORMAT_JSON, FORMAT_LOGFMT, FORMAT_TEXT };
enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

/* What a connector's command line says. Each takes only those tables that it has a use for. */
struct format_options {
    const char *format, *compression, *separator, *columns, *codec, *codec_parameter;
    int64_t skip;
    bool no_header;

    /* Worked out by the check. */
    char separator_byte; /* '\0' if none was given. */
    struct strings column_names;
    const struct mantis_codec *loaded_codec;
};
extern const struct option_spec reading_option_specs[], writing_option_specs[];
extern const struct option_spec compression_option_specs[], codec_option_specs[];

int format_check_reading(struct format_options *options, struct arena *arena, struct error *err);
int format_check_writing(struct format_options *options, struct arena *arena, struct error *err);

/* Fails if options of CSV were given for something else. */
int format_check_fit(const struct format_options *options, enum format format, struct error *err);

struct layout {
    enum format format;
    enum compression compression;
};

/* The options decide, and where they are silent, the extensions of a file's name. */
struct layout layout_of_file(const struct format_options *options, const char *name);
struct layout layout_to_write(const struct format_options *options, const char *name);
enum format format_or(const struct format_options *options, enum format usual);

/* The end of a name that those go by, such as ".csv.gz"; or else its last extension, or "". */
const char *layout_extensions(const char *name);

const char *format_name(enum format format);
const char *format_media_type(enum format format);
const char *compression_name(enum compression compression);
const char *compression_extension(enum compression compression); /* With its dot. */

static inline bool format_may_separate(char c) {
    return c != '\0' && c != '"' && c != '\r' && c != '\n' && (uint8_t)c <= '~';
}

static inline bool format_is_tabular(enum format format) {
    return format == FORMAT_CSV || format == FORMAT_TSV;
}

#endif
