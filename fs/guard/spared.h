/* Which files the sandbox made, so that the .env rule spares them until the host changes them. */
#pragma once

#include "fs/guard/inodes.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    /* Files with a .env name that are remembered, at about 100 bytes each. */
    SPARED_MAX_FILES = 65536,
    /* Other new files are remembered by path alone, which costs no system call, and only the latest
     * few thousand: an editor renames its temporary file at once. */
    SPARED_RECENT_ROWS = 4096,
    SPARED_RECENT_WAYS = 4,
};

struct spared {
    /* Recursive. Held from the stat of a guarded file until its new stamp is recorded, so that a
     * change of ours is never taken for the host's. */
    pthread_mutex_t lock;
    struct hash_table files;
    atomic_uint_least64_t recent[SPARED_RECENT_ROWS][SPARED_RECENT_WAYS];
};

/* These need no lock. */
void spared_note_path(struct spared *spared, const struct path *path);
void spared_forget_path(struct spared *spared, const struct path *path);
bool spared_has_path(struct spared *spared, const struct path *path);

/* These need the lock. */
bool spared_is_full(const struct spared *spared);
/* Records the file, as it is now, as the sandbox's. Without room, it is just not spared. */
void spared_record(struct spared *spared, const struct store_stat *file);
/* Whether it is recorded and not revoked, changed since or not. */
bool spared_knows(const struct spared *spared, const struct store_stat *file);
/* Whether it is as recorded. One that is not is revoked. */
bool spared_verify(struct spared *spared, const struct store_stat *file);
/* The host has changed it. The record stays, since the sandbox may still have the file open. */
void spared_revoke(struct spared *spared, const struct store_stat *file);
bool spared_is_revoked(const struct spared *spared, const struct store_stat *file);
void spared_forget(struct spared *spared, const struct store_stat *file);
/* After a change of ours that leaves the content alone: records `after` if it is the same file with
 * the same content. */
void spared_carry_over(struct spared *spared, const struct store_stat *before,
                       const struct store_stat *after);
