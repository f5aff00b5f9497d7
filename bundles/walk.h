/* Visits a store's tree, depth first and in the byte order of names, without recursion. */
#pragma once

#include "fs/store.h"

enum { WALK_PRUNE = 1 };

struct walker {
    struct store *store;
    void *context;
    /* For all but the root. A directory is entered unless this gives WALK_PRUNE. */
    int (*visit)(void *context, const struct path *path, const struct stat *st,
                 struct error *error);
    /* Optional: once all in a directory, the root included, has been visited. */
    int (*leave)(void *context, const struct path *path, struct error *error);
};

/* A failure's message starts with the path. */
int walk_store(const struct walker *walker, struct error *error);
