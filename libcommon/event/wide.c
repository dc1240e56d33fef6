/* The passes over a chunk, compiled a second time for AVX-512. */
#if defined(__x86_64__)

#define WIDE_VECTORS
#define map_list map_list_wide
#define shapes_look_up shapes_look_up_wide
#define shapes_slot shapes_slot_wide
#define skeleton_of_chunk skeleton_of_chunk_wide
#define survey_tokens survey_tokens_wide
#define survey_nesting survey_nesting_wide
#define survey_picking survey_picking_wide

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "libcommon/event/map.c"
#include "libcommon/event/nesting.c"
#include "libcommon/event/picking.c"
#include "libcommon/event/shapes_table.c"
#include "libcommon/event/skeleton.c"
#include "libcommon/event/tokens.c"
/* NOLINTEND(bugprone-suspicious-include) */

#else
#include "libcommon/event/map.h"
#endif
