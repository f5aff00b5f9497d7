/* After ESTALE the kernel looks a path up again and repeats the system call, but only once. The
 * host may replace the file a second time in between. So the server holds the file that such a
 * lookup finds, and lets the rest of that call use it. */
#pragma once

#include "base/array.h"
#include "fs/fuse/handles.h"

/* Threads that are between their two tries. A further one may see the ESTALE. */
enum { RETRIES_MAX = 4096 };

struct retry {
    uint64_t until_ms;
    pid_t thread;
    node_id node;           /* the one that it was refused, then the one that it looked up */
    struct open_file *held; /* after the lookup */
    char *link;             /* instead, the path at which the lookup found a symbolic link */
    uint64_t name;          /* a hash of the latest name that it looked up */
};

struct retries {
    pthread_mutex_t lock;
    ARRAY(struct retry) slots;
    atomic_size_t count; /* of the slots, to be read without the lock */
};

/* `thread` is being told ESTALE, about `node` or about a name (NODE_NONE). */
void retries_begin(struct server *server, pid_t thread, node_id node);
/* For each lookup. Returns whether it is part of a second try; if so, and it finds a regular file,
 * call retries_hold(), or for a symbolic link, retries_hold_link(). */
bool retries_note_lookup(struct server *server, pid_t thread, node_id parent, const char *name);
/* Takes over the caller's use of `held`, which is NULL if the descriptors are used up. */
void retries_hold(struct server *server, pid_t thread, node_id node, struct open_file *held);
/* Whether this is the thread's second try at the node. */
bool retries_is_second_try(struct server *server, pid_t thread, node_id node);
void retries_hold_link(struct server *server, pid_t thread, node_id node, const struct path *path);
/* As retries_is_second_try(), but true only once: the call goes on past a link. *path is malloc'ed,
 * or NULL if the thread came by a descriptor. */
bool retries_take_link(struct server *server, pid_t thread, node_id node, char **path);
/* Whether any thread holds the node. Its name must then not be cached, or that thread's next call
 * would pass for part of the retry. */
bool retries_hold_node(struct server *server, node_id node);
void retries_end(struct server *server, pid_t thread);
/* Ends those that are due by then. Returns whether any are left. */
bool retries_expire(struct server *server, uint64_t now_ms);
