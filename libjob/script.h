/* The part of sh that a job file may use. Whatever it takes means here just what it means to sh. */
#ifndef LIBJOB_SCRIPT_H
#define LIBJOB_SCRIPT_H

#include "libjob/jobfile.h"

int script_read(struct job_file *file, struct error *err); /* From its text. */

/* Appends a word as sh would need it. */
void script_write_word(struct buffer *out, const char *word);

#endif
