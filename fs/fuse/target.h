/* From the node that a request names to its present path, and to a file that is still that node's.
 * A name that now leads to another file gives ESTALE, on which the kernel looks the path up again.
 */
#pragma once

#include "fs/fuse/state.h"

#include <fuse_lowlevel.h>

struct target {
    struct server *server;
    node_id node;
    pid_t thread; /* that asks */
    bool locked;  /* the tree is still */
    bool watched; /* inotify covers the node */
    struct place place;
    const struct path *path; /* NULL if it has no name in the mount */
    struct open_file *open;  /* borrowed, or NULL */
    struct store_file *file; /* that one's */
    struct guard_stat found; /* after target_find(), target_find_path() or target_refresh() */
};

/* Sets up `target` for one of the calls below. */
void target_begin(struct target *target, struct server *server, pid_t thread, node_id node);
void target_end(struct target *target);
#define TARGET(name, request, node)                                                                \
    CLEANUP(target_end) struct target name;                                                        \
    target_begin(&(name), fuse_req_userdata(request), fuse_req_ctx(request)->pid, node)

/* Fills `found`, by a path or an open file. `info` may be NULL: the kernel does not say through
 * which descriptor an fstat() or fchmod() came. */
int target_find(struct target *target, const struct fuse_file_info *info);
/* As target_find(), but by a path alone. */
int target_find_path(struct target *target);
/* Fills `file` with one that the sandbox has open. */
int target_use(struct target *target, struct open_file *open);
/* Opens the node anew, as the guard allows, and fills `open`, `file` and `found`. -ESTALE unless
 * the name that the caller used is sure to lead there still. */
int target_open(struct target *target, int flags);
/* Fills `path`, for reading a symbolic link. -ESTALE as for target_open(). */
int target_find_link(struct target *target);
/* Fills `found` anew. */
int target_refresh(struct target *target);
/* These refuse what the guard cannot judge, as the file has no name in the mount. */
int target_check_readable(struct target *target);
int target_check_changeable(struct target *target);
/* For a wait that needs the path no longer. */
void target_unlock(struct target *target);
