/* The leader's dealings with etcd, each of them fenced. If etcd does not answer in time the leader
 * resigns, which ends any doubt: once another is elected, nothing that this one sent can pass. */
#ifndef MANTIS_MASTER_ETCD_OFFICE_H
#define MANTIS_MASTER_ETCD_OFFICE_H

#include "mantis-master/etcd/caller.h"
#include "mantis-master/etcd/election.h"

struct office {
    const char *root;
    struct caller caller;
    struct election *election;
    struct tenure tenure;
};

/* These take the operations. */
json_t *office_read(struct office *office, json_t *operation, struct error *err); /* Or NULL. */
int office_write(struct office *office, json_t *operations, struct error *err); /* As a store's. */

/* For a read that may ask too much. NULL gives no cause, and does not cost the lead. */
json_t *office_try_read(struct office *office, json_t *operation);

/* Ask before a write. Without a quorum it could not be told whether that had failed for good. */
int office_check_quorum(struct office *office, struct error *err);

#endif
