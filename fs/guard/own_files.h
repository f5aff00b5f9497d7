/* The .env files that are the sandbox's own: it made them, or they equal what git's index has. The
 * .env rule leaves them alone until the host changes them. */
#pragma once

#include "fs/guard/inodes.h"

#include <stdatomic.h>

enum {
    /* Files with a .env name that are remembered, at about 100 bytes each. */
    OWN_MAX_FILES = 65536,
    /* Other new files are remembered by path alone, which costs no system call, and only the latest
     * few thousand: an editor renames its temporary file at once. */
    OWN_RECENT_ROWS = 4096,
    OWN_RECENT_WAYS = 4,
};

struct own_files {
    int marks; /* where they are remembered for later runs (inode_marks.h), or -1 */
    struct hash_table files;
    atomic_uint_least64_t recent[OWN_RECENT_ROWS][OWN_RECENT_WAYS];
};

/* These need no lock. */
void own_files_note_path(struct own_files *own, const struct path *path);
void own_files_forget_path(struct own_files *own, const struct path *path);
bool own_files_has_path(struct own_files *own, const struct path *path);

/* These need the guard's lock. It is held from the stat of such a file until its new stamp is
 * recorded, so that a change of ours is never taken for the host's. */
bool own_files_is_full(const struct own_files *own);
/* Records the file, as it is now, as the sandbox's. Without room, it stays the host's. */
void own_files_record(struct own_files *own, const struct store_stat *file);
/* The same, for later runs too. */
void own_files_keep(struct own_files *own, const struct store_stat *file);
/* Whether the rule covers the file's name, as it does not in node_modules. */
void own_files_place(struct own_files *own, const struct store_stat *file, bool is_under_rule);
/* Whether it is recorded and not revoked, changed since or not. */
bool own_files_knows(const struct own_files *own, const struct store_stat *file);
/* Whether it is as recorded, or as some run left it. One that is not is revoked. */
bool own_files_verify(struct own_files *own, const struct store_stat *file);
/* The same for one that has lost a name under the rule, which moves its change time. */
bool own_files_verify_nameless(struct own_files *own, const struct store_stat *file);
/* The host has changed it. The record stays, since the sandbox may still have the file open. */
void own_files_revoke(struct own_files *own, const struct store_stat *file);
bool own_files_is_revoked(const struct own_files *own, const struct store_stat *file);
void own_files_forget(struct own_files *own, const struct store_stat *file);
/* After a change of ours that leaves the content alone: records `after` if it is the same file with
 * the same content. */
void own_files_carry_over(struct own_files *own, const struct store_stat *before,
                          const struct store_stat *after);
