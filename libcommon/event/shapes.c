#include "libcommon/event/shapes_steps.h"

#include <assert.h>
#include <stdlib.h>

#include "libcommon/event/pages.h"
#include "libcommon/event/survey.h"

#ifdef VECTOR_NAME

struct shapes *shapes_new(const struct fields *fields) {
    if (!survey_instructions())
        return NULL;
    struct shapes *shapes = pages_new(sizeof *shapes);
    shapes->fields = fields;
    shapes->step_count = FIRST_STEP + 1;
    return shapes;
}

void shapes_free(struct shapes *shapes) {
    if (!shapes)
        return;
    buffer_free(&shapes->spare);
    pages_free(shapes, sizeof *shapes);
}

#else /* There are never any shapes. */

struct shapes *shapes_new(const struct fields *fields) {
    (void)fields;
    return NULL;
}

void shapes_free(struct shapes *shapes) {
    assert(!shapes);
}

void shapes_learn(struct shapes *shapes, struct text line) {
    (void)shapes, (void)line;
    abort();
}

struct shape_match shapes_match(const struct shapes *shapes, const char *line,
                                struct value *values) {
    (void)shapes, (void)line, (void)values;
    abort();
}

#endif
