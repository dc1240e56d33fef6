#include "libjob/script.h"

#include <ctype.h>

#include "libcommon/base/alloc.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"
#define NO_COMMANDS                                                                                \
    "a job file runs no commands to make an argument; make it a #mantis param, or put this in a "  \
    "script of its own"

struct scan {
    struct job_file *file;
    struct error *err;
    const char *at;
    bool in_directive; /* To sh that is a comment, so only quotes are special in it. */
    struct buffer literal;
};

/* What to write in place of each character that is special to sh. */
static const struct {
    const char *characters, *advice;
} specials[] = {
    {"$", "an unquoted $ would be split into words; put it in double quotes, as in \"$NAME\""},
    {"`", NO_COMMANDS},
    {"*?[", "a job file has no globs; put the word in quotes, and the file source will expand a "
            "pattern itself"},
    {"<", "a job file has no redirections; to read a file, start with mantis-source file PATH, and "
          "put an expression in quotes"},
    {">", "a job file has no redirections; to write a file, end with mantis-sink file PATH, and "
          "put an expression in quotes"},
    {";&", "a job file is one pipeline, with no \";\", \"&\" or \"&&\"; put the rest in a script "
           "of its own, or this in quotes"},
    {"()", "a job file has no subshells or functions; put an expression in quotes"},
    {"{}", "braces mean something to a shell; put the word in quotes"},
};

static int refuse(const struct scan *scan, const char *at, const char *advice) {
    return job_file_refuse(scan->file, at, scan->err, "%s", advice);
}

bool is_variable_name(struct text text) {
    size_t length = 0;
    while (length < text.length && text.data[length] && strchr(NAME_CHARACTERS, text.data[length]))
        length++;
    return length > 0 && length == text.length && !is_digit(*text.data);
}

static const char *copy(const struct scan *scan, struct text text) {
    return arena_copy(scan->file->arena, text).data;
}

static void end_literal(struct scan *scan, struct word *word) {
    if (scan->literal.length > 0 || word->count == 0)
        *ARENA_PUSH(scan->file->arena, word->pieces, word->count) =
            (struct piece){word->at, copy(scan, buffer_text(&scan->literal)), NULL};
    scan->literal.length = 0;
}

static int read_default(struct scan *scan, struct piece *piece) {
    if (text_starts_with(text_of(scan->at), TEXT(":-"))) {
        const struct text text = {scan->at + 2, strcspn(scan->at + 2, "}$`\"\\\n")};
        piece->text = copy(scan, text);
        scan->at = text_end(text);
    }
    if (*scan->at++ == '}')
        return 0;
    return refuse(
        scan, scan->at - 1,
        piece->text
            ? "a default is plain text, which ends at a \"}\""
            : "of all that sh can do in braces, a job file has only ${NAME} and ${NAME:-default}");
}

/* A "$" before anything else stands for itself, as at the end of a regex. */
static int read_dollar(struct scan *scan, struct word *word) {
    const char *dollar = scan->at++;
    const bool braced = *scan->at == '{';
    const struct text name = {scan->at + braced, strspn(scan->at + braced, NAME_CHARACTERS)};
    if (*scan->at == '(' || *scan->at == '[')
        return refuse(scan, dollar, NO_COMMANDS);
    if (!is_variable_name(name) &&
        (braced || name.length > 0 || (*scan->at && strchr("@*#?-$!", *scan->at))))
        return refuse(scan, dollar,
                      "a job file has only named parameters; declare one with #mantis param, or "
                      "write \\$ for a dollar sign");
    if (name.length == 0) {
        buffer_append_byte(&scan->literal, '$');
        return 0;
    }
    if (scan->literal.length > 0)
        end_literal(scan, word);
    struct piece *piece = ARENA_PUSH(scan->file->arena, word->pieces, word->count);
    *piece = (struct piece){dollar, .parameter = copy(scan, name)};
    scan->at = text_end(name);
    return braced ? read_default(scan, piece) : 0;
}

static void read_escape(struct scan *scan) {
    buffer_append(&scan->literal, scan->at + 1, scan->at[1] != '\n');
    scan->at += 2;
}

static bool ends_here(const struct scan *scan) {
    return !*scan->at || (scan->in_directive && *scan->at == '\n');
}

static int read_quoted(struct scan *scan, struct word *word) {
    const char *opening = scan->at++;
    const bool expands = *opening == '"' && !scan->in_directive;
    while (*scan->at != *opening) {
        if (ends_here(scan))
            return refuse(scan, opening, "this quote is not closed");
        if (expands && *scan->at == '`')
            return refuse(scan, scan->at, NO_COMMANDS);
        if (*opening == '"' && *scan->at == '\\' && scan->at[1] &&
            strchr(expands ? "$`\"\\\n" : "\"\\", scan->at[1]))
            read_escape(scan);
        else if (!expands || *scan->at != '$')
            buffer_append_byte(&scan->literal, *scan->at++);
        else if (read_dollar(scan, word) < 0)
            return -1;
    }
    scan->at++;
    return 0;
}

static int read_bare(struct scan *scan, const struct word *word) {
    if (*scan->at == '\\' && (scan->at[1] == ' ' || scan->at[1] == '\t') &&
        scan->at[1 + strspn(scan->at + 1, " \t")] == '\n')
        return refuse(scan, scan->at,
                      "there is a space after this backslash, so it does not continue the line; "
                      "remove the space");
    if (*scan->at == '\\' && scan->at[1]) {
        read_escape(scan);
        return 0;
    }
    if (*scan->at == '~' && scan->at == word->at)
        return refuse(scan, scan->at,
                      "a job may run as another user, so it has no \"~\"; write the whole path");
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (strchr(specials[i].characters, *scan->at))
            return refuse(scan, scan->at,
                          text_starts_with((struct text){scan->at, 2}, TEXT("$("))
                              ? NO_COMMANDS
                              : specials[i].advice);
    buffer_append_byte(&scan->literal, *scan->at++);
    return 0;
}

static int read_word(struct scan *scan, struct word *word) {
    word->at = scan->at;
    while (*scan->at && !strchr(scan->in_directive ? " \t\n" : " \t\n|", *scan->at)) {
        if (*scan->at == '"' || *scan->at == '\'') {
            if (read_quoted(scan, word) < 0)
                return -1;
        } else if (scan->in_directive) {
            buffer_append_byte(&scan->literal, *scan->at++);
        } else if (read_bare(scan, word) < 0) {
            return -1;
        }
    }
    end_literal(scan, word);
    return 0;
}

static void skip_gaps(struct scan *scan) {
    while (*(scan->at += strspn(scan->at, " \t")) == '\\' && scan->at[1] == '\n' &&
           !scan->in_directive)
        scan->at += 2;
}

/* Reads up to a pipe, a comment or the end of the line. In cron's "6#3", the "#" starts none. */
static int read_phrase(struct scan *scan, struct phrase *phrase) {
    for (skip_gaps(scan); *scan->at && !strchr(scan->in_directive ? "\n#" : "\n#|", *scan->at);
         skip_gaps(scan))
        if (read_word(scan, ARENA_PUSH(scan->file->arena, phrase->words, phrase->count)) < 0)
            return -1;
    return 0;
}

static bool starts_line(const struct scan *scan, const char *at) {
    while (at > scan->file->text.data && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at == scan->file->text.data || at[-1] == '\n';
}

static int read_comment(struct scan *scan) {
    const char *start = scan->at;
    if (strncasecmp(start, "#mantis", strlen("#mantis")) == 0 &&
        strchr(" \t\n", start[strlen("#mantis")])) {
        struct phrase directive = {0};
        scan->at += strlen("#mantis");
        scan->in_directive = true;
        if (!starts_line(scan, start))
            return refuse(scan, start, "a #mantis line must be a line of its own");
        if (read_phrase(scan, &directive) < 0)
            return -1;
        if (directive.count == 0)
            return refuse(scan, start,
                          "#mantis needs a directive after it, as in: #mantis name my-job");
        if (directive_take(scan->file, directive, scan->err) < 0)
            return -1;
        scan->in_directive = false;
    }
    scan->at = strchrnul(scan->at, '\n');
    return 0;
}

static int skip_blank_lines(struct scan *scan) {
    for (skip_gaps(scan); *scan->at == '\n' || *scan->at == '#'; skip_gaps(scan)) {
        if (*scan->at == '\n')
            scan->at++;
        else if (read_comment(scan) < 0)
            return -1;
    }
    return 0;
}

static const char *plain_text_of(const struct word *word) {
    return word->count == 1 && !word->pieces->parameter ? word->pieces->text : NULL;
}

static int check_set(const struct scan *scan, struct phrase set) {
    for (size_t i = 1; i < set.count; i++) {
        const char *text = plain_text_of(&set.words[i]);
        if (!text || (*text != '-' && *text != '+') || !isalpha((uint8_t)text[1]))
            return refuse(scan, set.words[i].at,
                          "a set line takes only options, as in: set -eu -o pipefail");
        i += text_end(text_of(text))[-1] == 'o';
    }
    return 0;
}

static int check_command(const struct scan *scan, const struct word *first) {
    static const char *of_a_shell[] = {
        "!",    ".",        ":",      "alias", "case",     "cd",    "do",     "done",
        "elif", "else",     "esac",   "eval",  "exec",     "exit",  "export", "fi",
        "for",  "function", "if",     "read",  "readonly", "set",   "shift",  "source",
        "then", "trap",     "ulimit", "umask", "unset",    "until", "wait",   "while"};
    const char *name = plain_text_of(first),
               *equals = first->at + strspn(first->at, NAME_CHARACTERS);
    if (*equals == '=' && is_variable_name(text_between(first->at, equals)))
        return refuse(scan, first->at,
                      "a job file sets no variables; declare a #mantis param, and give its default "
                      "as in \"${NAME:-default}\"");
    if (!name || !*name)
        return refuse(scan, first->at, "the name of a command must be written out");
    if (strings_include((struct strings){of_a_shell, COUNT_OF(of_a_shell)}, name))
        return job_file_refuse(scan->file, first->at, scan->err,
                               "a job file is one pipeline of programs, and has no \"%s\"; put "
                               "that in a script of its own",
                               name);
    if (scan->file->command_count == MOST_COMMANDS)
        return job_file_refuse(scan->file, first->at, scan->err,
                               "a pipeline can have at most %d commands", MOST_COMMANDS);
    return 0;
}

/* Its first command has been read. */
static int read_pipeline(struct scan *scan, struct phrase command) {
    struct job_file *file = scan->file;
    for (;;) {
        if (check_command(scan, command.words) < 0)
            return -1;
        *ARENA_PUSH(file->arena, file->commands, file->command_count) = command;
        if (*scan->at != '|')
            return 0;
        const char *pipe = scan->at++;
        if (*scan->at == '|' || *scan->at == '&')
            return refuse(scan, pipe,
                          "a job file is one pipeline, with plain \"|\" between its commands");
        command = (struct phrase){0};
        if (skip_blank_lines(scan) < 0 || read_phrase(scan, &command) < 0)
            return -1;
        if (command.count == 0)
            return refuse(scan, pipe, "no command follows this pipe");
    }
}

static int read_statement(struct scan *scan) {
    struct phrase first = {0};
    if (read_phrase(scan, &first) < 0)
        return -1;
    if (first.count == 0)
        return refuse(scan, scan->at,
                      "a line cannot start with a pipe; put it at the end of the line before");
    const char *name = plain_text_of(first.words);
    if (name && strcmp(name, "set") == 0 && *scan->at != '|')
        return check_set(scan, first);
    if (scan->file->command_count == 0)
        return read_pipeline(scan, first);
    if (check_command(scan, first.words) < 0)
        return -1;
    return refuse(scan, first.words->at,
                  "a job file is one pipeline, and this starts another; end the line before with "
                  "\"|\" or \"\\\"");
}

int script_read(struct job_file *file, struct error *err) {
    struct scan scan = {file, err, .at = file->text.data};
    int status;
    while ((status = skip_blank_lines(&scan)) == 0 && *scan.at &&
           (status = read_statement(&scan)) == 0) {
    }
    buffer_free(&scan.literal);
    if (status == 0 && file->command_count == 0)
        return refuse(
            &scan, scan.at,
            "there is no pipeline; write one, such as: mantis-source synthetic | mantis-sink");
    return status;
}

void script_write_word(struct buffer *out, const char *word) {
    if (*word && !word[strspn(word, NAME_CHARACTERS "-+=/.,:@%")]) {
        buffer_printf(out, "%s", word);
    } else if (strchr(word, '\'') && !strpbrk(word, "\"$`\\!")) {
        buffer_printf(out, "\"%s\"", word);
    } else {
        buffer_append_byte(out, '\'');
        for (const char *at = word; *at; at++)
            buffer_append_text(out, *at == '\'' ? TEXT("'\\''") : (struct text){at, 1});
        buffer_printf(out, "'");
    }
}
