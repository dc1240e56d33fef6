/* Passes bytes from an input to a writer without looking at them, by splice(2) where it can. */
#ifndef LIBCOMMON_IO_RELAY_H
#define LIBCOMMON_IO_RELAY_H

#include "libcommon/io/input.h"
#include "libcommon/io/writer.h"

/* With `tidy`, each file loses its BOM and has its last line ended. A signal stops the relay at the
 * end of a line. */
void relay(struct input *input, struct writer *writer, bool tidy);

#endif
