/* Tells the kernel to drop what it has cached. The kernel may make such a notice wait for a
 * request, so a thread that holds no lock and serves no request sends them. */
#pragma once

#include "fs/front/nodes.h"

struct fuse_session;

struct notice {
    node_id node;
    char *name; /* in that directory; NULL for the node's own attributes and pages */
    bool drops;
    unsigned sent;
    uint64_t due_ms;
};

typedef ARRAY(struct notice) notice_list;

struct notices {
    pthread_mutex_t lock;
    pthread_cond_t work, done;
    pthread_t thread;
    struct fuse_session *session;
    struct nodes *nodes;
    notice_list queue;
    uint64_t flushes_asked, flushes_done;
    bool can_expire; /* the kernel can have a name checked without dropping it; set at INIT */
    bool started, stopping;
    int failure; /* a notice was lost, so the caches cannot be trusted */
};

void notices_init(struct notices *notices, struct fuse_session *session, struct nodes *nodes);
/* Call while requests are still served. */
void notices_stop(struct notices *notices);

void notices_inode(struct notices *notices, node_id node);
/* With `drops`, the kernel also lets go of the inode. That suits no directory: a process in one
 * whose name was dropped has no working directory, even if the name is still right. */
void notices_name(struct notices *notices, node_id parent, const char *name, bool drops);
/* Returns once all notices so far have been sent. */
void notices_flush(struct notices *notices);
/* 0, or the negative errno for which a notice was lost. */
int notices_failure(struct notices *notices);
