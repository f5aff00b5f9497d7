/* Locks on paths. Claims that overlap are served in order; all others run side by side, so a slow
 * write holds up only what touches the same file or moves a directory above it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct claim_span {
    const char *text; /* a path's, borrowed; NULL for none */
    size_t length;
    bool subtree; /* and all beneath it */
};

struct claim {
    struct claim_span spans[2];
    struct claim *next;
};

struct claims {
    pthread_mutex_t lock;
    pthread_cond_t released;
    struct claim *oldest;
};

#define CLAIMS_INIT ((struct claims){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL})

/* A thread holds one claim at most. */
void claims_take(struct claims *claims, struct claim *claim);
void claims_release(struct claims *claims, struct claim *claim);
