/* What the parts of the FUSE front share.
 * Lock order: the changes' lock, `tree`, the node table, then any other. */
#pragma once

#include "base/lock.h"
#include "fs/front/changes.h"
#include "fs/front/handles.h"
#include "fs/front/notices.h"
#include "fs/front/snapshots.h"
#include "fs/front/watches.h"
#include "fs/server.h"
#include "fs/visit.h"

#include <stdatomic.h>

/* How long the kernel may cache what inotify does not cover. */
enum { FRONT_BRIEF_MS = 100 };
/* The most that the kernel sends in one request. */
enum { FRONT_MAX_WRITE = 1024 * 1024 };

struct front {
    struct guard *guard;
    struct store *store;
    const struct server_settings *settings;
    uint64_t root_device;
    /* Held for reading from taking a node's path until the table has the outcome, and for writing
     * by whatever takes a name away. So the guard always judges a file by its present name. */
    pthread_rwlock_t tree;
    struct nodes nodes;
    struct handles handles;
    struct watches watches;
    struct notices notices;
    struct changes changes;
    struct snapshots snapshots;
    struct visits visits;
    atomic_uint_least64_t brief_until_ms; /* when the latest brief answer runs out */
};

#define TREE_STILL(front) LOCKED_SHARED(&(front)->tree)
#define TREE_CHANGING(front) LOCKED_ALONE(&(front)->tree)
