#include "mql/chain/lanes.h"

struct lanes lanes_new(void) {
    return (struct lanes){.all = table_new(sizeof(struct lane))};
}

void lanes_free(struct lanes *lanes) {
    table_free(&lanes->all);
    agenda_free(&lanes->open);
}

static void note_current(struct lanes *lanes) {
    if (lanes->current && lanes->current->place.place)
        agenda_set(&lanes->open, &lanes->current->place, lanes->current->timeline.now);
}

void lanes_review(struct lanes *lanes, struct timeline *stream) {
    note_current(lanes);
    timeline_set_ceiling(stream, agenda_next_due(&lanes->open));
}

void lanes_take(struct lanes *lanes, struct control control, struct timeline *stream) {
    const struct text number = {(const char *)control.numbers, sizeof *control.numbers};
    struct lane *lane = table_find(&lanes->all, number);
    if (!lane) {
        lane = table_insert(&lanes->all, number);
        lane->timeline = timeline_new(&(struct timing){"", .late = NEVER}, 0, 0);
    }
    note_current(lanes);
    if (control.kind == CONTROL_REST)
        agenda_cancel(&lanes->open, &lane->place);
    else
        agenda_set(&lanes->open, &lane->place, lane->timeline.now);
    lanes->current = control.kind == CONTROL_LANE ? lane : lanes->current;
    lanes_review(lanes, stream);
}
