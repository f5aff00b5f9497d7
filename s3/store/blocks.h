/* The memory behind readahead.h: ranges of objects, on their way or arrived, in a bounded pool.
 * These functions need the pool's lock. */
#pragma once

#include "s3/store/readahead.h"

#include <pthread.h>
#include <sys/queue.h>

/* Large enough that a request's own cost vanishes. */
#define MAX_BLOCK (4 * MIB)

enum {
    RUN_COUNT = 4,   /* threads may read different parts through one descriptor */
    SPARE_COUNT = 4, /* buffers kept for reuse, as fresh pages cost more than filling them */
};

struct block {
    TAILQ_ENTRY(block) in_pool;
    LIST_ENTRY(block) in_stream;
    struct s3_read_pool *pool;
    struct s3_stream *stream; /* NULL once no further read may find it */
    char *bytes;
    uint64_t offset;
    size_t size;
    size_t arrived;
    size_t awaited;   /* a reader wakes when this much has arrived; 0 if none waits */
    size_t delivered; /* the kernel caches what it gets, so a block is spent after one pass */
    unsigned readers;
    int result;
    bool ahead;
    struct error *failure;
};

/* A stretch of sequential reading. */
struct run {
    uint64_t front, length, turn;
};

struct s3_stream {
    struct s3_read_pool *pool;
    LIST_HEAD(, block) blocks;
    struct run runs[RUN_COUNT];
    uint64_t turns, used_ms;
    size_t blocks_ahead;
    bool failing; /* nothing is read ahead until a request succeeds */
};

struct s3_read_pool {
    struct s3_client *client;
    pthread_mutex_t lock; /* guards the streams and blocks too */
    pthread_cond_t arrival;
    TAILQ_HEAD(, block) blocks; /* oldest first */
    size_t charged;
    size_t streaming; /* streams with blocks ahead */
    char *spares[SPARE_COUNT];
    size_t spare_count;
};

struct block *s3_block_find(const struct s3_stream *stream, uint64_t offset);
/* NULL if there is no memory. A block that a read waits for is started even in a full pool. */
struct block *s3_block_start(struct s3_stream *stream, const struct s3_source *source,
                             uint64_t offset, size_t size, bool ahead);
/* The block that holds `offset`, with one more reader. */
struct block *s3_block_claim(struct s3_stream *stream, const struct s3_source *source,
                             uint64_t offset, size_t size);
/* Waits for the block's first `size` bytes. */
int s3_block_await(struct block *block, size_t size, struct error *error);
void s3_block_unclaim(struct block *block, size_t delivered);
