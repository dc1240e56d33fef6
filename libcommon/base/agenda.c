#include "libcommon/base/agenda.h"

#include <stdbool.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"

static bool precedes(const struct appointment *a, const struct appointment *b) {
    return a->due != b->due ? a->due < b->due : a->rank < b->rank;
}

static void put(struct agenda *agenda, size_t place, struct appointment *appointment) {
    agenda->heap[place] = appointment;
    appointment->place = place;
}

/* Finds the right place for an appointment, starting from the hole at `place`. */
static void settle(struct agenda *agenda, size_t place, struct appointment *appointment) {
    struct appointment **heap = agenda->heap;
    for (; place > 1 && precedes(appointment, heap[place / 2]); place /= 2)
        put(agenda, place, heap[place / 2]);
    for (size_t child; (child = 2 * place) <= agenda->count; place = child) {
        if (child < agenda->count && precedes(heap[child + 1], heap[child]))
            child++;
        if (!precedes(heap[child], appointment))
            break;
        put(agenda, place, heap[child]);
    }
    put(agenda, place, appointment);
}

void agenda_set(struct agenda *agenda, struct appointment *appointment, int64_t due) {
    if (!appointment->place) {
        agenda->heap =
            xgrow(agenda->heap, &agenda->capacity, agenda->count + 2, sizeof(struct appointment *));
        appointment->place = ++agenda->count;
    }
    appointment->due = due;
    settle(agenda, appointment->place, appointment);
}

void agenda_cancel(struct agenda *agenda, struct appointment *appointment) {
    if (!appointment->place)
        return;
    struct appointment *last = agenda->heap[agenda->count--];
    if (last != appointment)
        settle(agenda, appointment->place, last);
    appointment->place = 0;
}

void agenda_free(struct agenda *agenda) {
    free(agenda->heap);
    *agenda = (struct agenda){0};
}
