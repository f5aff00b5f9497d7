/* Git's rules, as the guard asks for them once the path rules have allowed an operation. The guard
 * makes one call at a time; its keeps_git_lock() says which operations end before the next call. */
#pragma once

#include "constraints/policy.h"
#include "fs/store.h"

enum git_action {
    GIT_CREATE, /* `mode` has the type; `target` is a link's */
    GIT_LINK,   /* a hard link from `path` to `to` */
    GIT_RENAME, /* `flags` are renameat2()'s */
    GIT_CARRY,  /* a file that a directory's rename takes to another depth */
    GIT_REMOVE,
    GIT_OPEN_WRITE, /* needs no check: each write gets one */
    GIT_WRITE,
    GIT_ALLOCATE,
    GIT_CHANGE,
};

struct git_operation {
    enum git_action action;
    const struct path *path, *to;
    mode_t mode; /* at least the type of what is, or will be, at `path` */
    unsigned flags;
    const char *target;
    const struct store_change *change;
    const void *bytes;
    size_t size;
    off_t offset; /* may be STORE_APPEND */
};

enum git_outcome {
    GIT_PROCEED,
    GIT_DONE,    /* it was carried out here, with vetted bytes */
    GIT_REFUSED, /* *why is set, and lasts until this thread's next call */
};

struct git_guard;

/* Whether the operation may change which paths git's configuration names. */
bool git_operation_reshapes(const struct git_operation *operation);

/* Reads nothing, so that launch time stays flat. */
int git_guard_new(struct store *store, struct policy *policy, struct git_guard **out);
void git_guard_free(struct git_guard *git);

/* An enum git_outcome, or a negative errno. */
int git_guard_check(struct git_guard *git, const struct git_operation *operation,
                    struct refusal *why);
/* Whether git's rules keep the sandbox from freely writing `path`. */
bool git_guard_explain(struct git_guard *git, const struct path *path, mode_t type,
                       struct refusal *why);
/* NULL stands for anything. */
void git_guard_host_changed(struct git_guard *git, const struct path *path);
