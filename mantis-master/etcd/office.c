#include "mantis-master/etcd/office.h"

/* The master serves nobody while it waits. etcd's own election takes up to two seconds. */
static const struct call_times for_check = {300, 2000}, for_write = {1500, 4500},
                               for_read = {3000, 9000}, for_try = {3000, 3000};

static json_t *transact(struct office *office, json_t *transaction, struct call_times patience,
                        struct error *err) {
    json_t *reply = caller_call(&office->caller, "kv/txn", transaction, patience, err);
    election_note_work(office->election);
    if (!reply && (!office->caller.refusal || office->caller.went_unanswered))
        election_resign(office->election, office->tenure, err);
    return reply;
}

static void take_deposition(struct office *office, struct error *err) {
    error_set(err, LEASE_ENDED);
    election_resign(office->election, office->tenure, err);
}

static json_t *read_fenced(struct office *office, json_t *operation, struct call_times patience,
                           struct error *err) {
    json_t *reply =
        transact(office, fence_read(office->root, office->tenure, operation), patience, err);
    if (!reply || message_flag(reply, "succeeded"))
        return reply;
    take_deposition(office, err);
    json_decref(reply);
    return NULL;
}

json_t *office_read(struct office *office, json_t *operation, struct error *err) {
    return read_fenced(office, operation, for_read, err);
}

json_t *office_try_read(struct office *office, json_t *operation) {
    json_t *reply =
        caller_call(&office->caller, "kv/txn", fence_read(office->root, office->tenure, operation),
                    for_try, &(struct error){0});
    election_note_work(office->election);
    if (message_flag(reply, "succeeded"))
        return reply;
    json_decref(reply);
    return NULL;
}

static json_t *read_serial(struct office *office, struct error *err) {
    return read_fenced(office, etcd_get(etcd_key(office->root, SERIAL_KEY)), for_check, err);
}

/* It must read something: a member answers a transaction of conditions alone by itself. */
int office_check_quorum(struct office *office, struct error *err) {
    json_t *reply = read_serial(office, err);
    const int status = reply ? 0 : WRITE_FAILED;
    json_decref(reply);
    return status;
}

/* The write that finds etcd full may be refused and yet be done. */
static int look_into_refusal(struct office *office, struct error *err) {
    json_t *reply = read_serial(office, err);
    const int status = !reply                                      ? WRITE_UNSURE
                       : fence_has_moved_on(office->tenure, reply) ? 0
                                                                   : WRITE_FAILED;
    json_decref(reply);
    return status;
}

static int judge(struct office *office, const json_t *reply, struct error *err) {
    if (message_flag(reply, "succeeded") || fence_has_moved_on(office->tenure, reply))
        return 0;
    if (reply)
        take_deposition(office, err);
    return office->caller.went_unanswered ? WRITE_UNSURE
           : office->caller.refusal       ? look_into_refusal(office, err)
                                          : WRITE_FAILED;
}

int office_write(struct office *office, json_t *operations, struct error *err) {
    json_t *reply =
        transact(office, fence_write(office->root, office->tenure, operations), for_write, err);
    const int status = judge(office, reply, err);
    json_decref(reply);
    office->tenure.writes += status == 0;
    return status;
}
