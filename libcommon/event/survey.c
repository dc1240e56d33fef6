#include "libcommon/event/survey_maps.h"

#include <assert.h>
#include <stdlib.h>

#include "libcommon/event/pages.h"

#ifdef VECTOR_NAME

const char *survey_instructions(void) {
    const char *setting = getenv("MANTIS_SIMD");
    const bool off = setting && strcmp(setting, "off") == 0;
    return !off && vectors_supported() ? VECTOR_NAME : NULL;
}

struct survey *survey_new(const struct fields *fields, uint32_t max_depth) {
    if (!survey_instructions())
        return NULL;
    struct survey *survey = pages_new(sizeof *survey); /* Usual chunks touch little of it. */
    survey->fields = fields;
    survey->max_depth = max_depth;
    for (size_t depth = 0; depth < COUNT_OF(survey->stack); depth++)
        survey->stack[depth] = NO_MARK * OPEN_MARK;
    return survey;
}

void survey_free(struct survey *survey) {
    if (survey)
        pages_free(survey, sizeof *survey);
}

struct findings survey_chunk(struct survey *survey, struct text chunk) {
    assert(chunk.length <= SURVEY_LONGEST);
    survey->text = chunk.data;
    survey->length = (uint32_t)chunk.length;
    survey->stride_count = survey->length / STRIDE + 1;
    survey->word_count = survey->stride_count * LANES;
    survey_tokens(survey);
    survey_nesting(survey);
    survey_picking(survey);
    return (struct findings){survey->lines, survey->hits};
}

#else /* There is never a survey. */

const char *survey_instructions(void) {
    return NULL;
}

struct survey *survey_new(const struct fields *fields, uint32_t max_depth) {
    (void)fields, (void)max_depth;
    return NULL;
}

void survey_free(struct survey *survey) {
    assert(!survey);
}

struct findings survey_chunk(struct survey *survey, struct text chunk) {
    (void)survey, (void)chunk;
    abort();
}

#endif
