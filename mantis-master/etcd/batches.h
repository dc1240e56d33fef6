/* Fits changes to etcd's limits, which are 128 operations and 1.5 MiB a request.
 *
 * A long value is cut into pieces, whose keys follow its own. Operations go in groups, each a
 * transaction within the transaction, since the limit is on each list and those above it. */
#ifndef MANTIS_MASTER_ETCD_BATCHES_H
#define MANTIS_MASTER_ETCD_BATCHES_H

#include "mantis-master/etcd/phrases.h"
#include "mantis-master/store/store.h"

#define PIECE_MARK '\1' /* In the key of each piece but the first. */
enum { LONGEST_PIECE = 512 << 10 };

/* An array of batches. Each is the operations of one transaction, with room for a few more, and is
 * short enough as JSON to be a value itself. */
json_t *batches_of(const char *root, const struct change *changes, size_t count);

#endif
