#include "s3/store/readahead.h"

#include "base/clock.h"
#include "base/lock.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>

/* Large enough that a request's own cost vanishes. */
#define MAX_BLOCK (4 * MIB)
/* Sixteen requests in flight: 2 GiB/s at a latency of 30 ms. */
#define MAX_WINDOW (64 * MIB)
/* A read this close to a run's front continues it: the kernel's own read-ahead comes unordered. */
#define RUN_SLACK (2 * MIB)
/* A shorter run is someone looking at a header. */
#define MIN_RUN (128 * KIB)

enum {
    WINDOW_GROWTH = 8, /* the window is this many times what the run has read */
    RUN_COUNT = 4,     /* threads may read different parts through one descriptor */
    SPARE_COUNT = 4,   /* buffers kept for reuse, as fresh pages cost more than filling them */
    IDLE_MS = 2000,    /* after this, what was read ahead gives way to other streams */
    IN_FLIGHT = 1,     /* a block's result until it is known */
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

/* Buffers are mapped, since malloc would keep freed ones in the arena of each reading thread. */
static char *buffer_new(struct s3_read_pool *pool, size_t size)
{
    if (size == MAX_BLOCK && pool->spare_count > 0)
        return pool->spares[--pool->spare_count];
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static void buffer_free(struct s3_read_pool *pool, char *bytes, size_t size)
{
    if (size == MAX_BLOCK && pool->spare_count < SPARE_COUNT)
        pool->spares[pool->spare_count++] = bytes;
    else
        munmap(bytes, size);
}

/* The floor bounds the number of blocks, which are searched in turn. */
static size_t charge(size_t size)
{
    return MAX(size, S3_READ_MIN_BLOCK);
}

static void free_if_unused(struct block *block)
{
    if (block->stream || block->readers > 0 || block->result == IN_FLIGHT)
        return;
    struct s3_read_pool *pool = block->pool;
    TAILQ_REMOVE(&pool->blocks, block, in_pool);
    pool->charged -= charge(block->size);
    buffer_free(pool, block->bytes, block->size);
    free(block->failure);
    free(block);
}

static void discard(struct block *block)
{
    struct s3_stream *stream = TAKE(block->stream);
    if (stream) {
        LIST_REMOVE(block, in_stream);
        if (block->ahead && --stream->blocks_ahead == 0)
            block->pool->streaming--;
    }
    free_if_unused(block);
}

static void block_progress(void *context, size_t size)
{
    struct block *block = context;
    LOCKED(&block->pool->lock);
    block->arrived = size;
    if (block->awaited > 0 && size >= block->awaited) {
        block->awaited = 0;
        pthread_cond_broadcast(&block->pool->arrival);
    }
}

static void block_done(void *context, int result, const struct error *error)
{
    struct block *block = context;
    struct s3_read_pool *pool = block->pool;
    LOCKED(&pool->lock);
    block->result = result;
    if (block->stream)
        block->stream->failing = result < 0;
    if (result < 0 && block->readers > 0 && (block->failure = malloc(sizeof *error)))
        *block->failure = *error;
    if (result < 0 || !block->stream)
        discard(block);
    pthread_cond_broadcast(&pool->arrival);
}

/* Drops old blocks until `size` more bytes fit. Reading ahead spares the same of active streams. */
static bool make_room(struct s3_read_pool *pool, size_t size, bool ahead)
{
    uint64_t now = clock_ms();
    struct block *next = TAILQ_FIRST(&pool->blocks);
    while (next && pool->charged + charge(size) > S3_READ_MEMORY) {
        struct block *block = next;
        next = TAILQ_NEXT(block, in_pool);
        if (block->readers > 0 || block->result == IN_FLIGHT)
            continue;
        if (!ahead || !block->ahead || now - block->stream->used_ms > IDLE_MS)
            discard(block);
    }
    return pool->charged + charge(size) <= S3_READ_MEMORY;
}

static struct block *find_block(const struct s3_stream *stream, uint64_t offset)
{
    for (struct block *block = LIST_FIRST(&stream->blocks); block;
         block = LIST_NEXT(block, in_stream))
        if (offset >= block->offset && offset - block->offset < block->size)
            return block;
    return NULL;
}

/* How much of `size` bytes from `offset` lies in the object and before the stream's next block. */
static size_t gap_size(const struct s3_stream *stream, const struct s3_source *source,
                       uint64_t offset, size_t size)
{
    uint64_t end = MIN(offset + size, source->object.size);
    for (struct block *block = LIST_FIRST(&stream->blocks); block;
         block = LIST_NEXT(block, in_stream))
        if (block->offset > offset)
            end = MIN(end, block->offset);
    return end - offset;
}

static int request(struct block *block, const struct s3_source *source)
{
    struct s3_range range = {
        .key = source->key,
        .etag = source->object.etag,
        .offset = block->offset,
        .size = block->size,
        .bytes = block->bytes,
        .done = block_done,
        .progress = block_progress,
        .context = block,
    };
    return s3_read_start(block->pool->client, &range);
}

/* NULL if there is no memory. A block that a read waits for is started even in a full pool. */
static struct block *start_block(struct s3_stream *stream, const struct s3_source *source,
                                 uint64_t offset, size_t size, bool ahead)
{
    struct s3_read_pool *pool = stream->pool;
    size = gap_size(stream, source, offset, size);
    if (!make_room(pool, size, ahead) && ahead)
        return NULL;
    AUTO_FREE struct block *block = malloc(sizeof *block);
    char *bytes = block ? buffer_new(pool, size) : NULL;
    if (!bytes)
        return NULL;
    *block = (struct block){.pool = pool,
                            .stream = stream,
                            .bytes = bytes,
                            .offset = offset,
                            .size = size,
                            .result = IN_FLIGHT,
                            .ahead = ahead};
    if (request(block, source) < 0) {
        buffer_free(pool, bytes, size);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&pool->blocks, block, in_pool);
    LIST_INSERT_HEAD(&stream->blocks, block, in_stream);
    pool->charged += charge(size);
    if (ahead && stream->blocks_ahead++ == 0)
        pool->streaming++;
    return TAKE(block);
}

/* The run that this read continues; NULL if it starts one. */
static struct run *follow_run(struct s3_stream *stream, uint64_t offset, size_t size)
{
    struct run *oldest = stream->runs;
    stream->turns++;
    for (struct run *run = stream->runs; run < stream->runs + RUN_COUNT; run++) {
        if (run->length > 0 && offset + RUN_SLACK >= run->front &&
            offset <= run->front + RUN_SLACK) {
            *run = (struct run){MAX(run->front, offset + size), run->length + size, stream->turns};
            return run;
        }
        if (run->turn < oldest->turn)
            oldest = run;
    }
    *oldest = (struct run){offset + size, size, stream->turns};
    return NULL;
}

static void read_ahead(struct s3_stream *stream, const struct s3_source *source,
                       const struct run *run)
{
    if (stream->failing || run->length < MIN_RUN)
        return;
    uint64_t share = S3_READ_MEMORY * 3 / 4 / MAX(stream->pool->streaming, 1);
    uint64_t window = MIN(MIN(MAX_WINDOW, share), run->length * WINDOW_GROWTH);
    size_t size = MIN(MAX_BLOCK, roundup(window / 4 + 1, S3_READ_MIN_BLOCK));
    uint64_t end = MIN(run->front + window, source->object.size);
    for (uint64_t offset = run->front; offset < end;) {
        struct block *block = find_block(stream, offset);
        if (!block)
            block = start_block(stream, source, offset, size, true);
        if (!block)
            return;
        offset = block->offset + block->size;
    }
}

/* The block that holds `offset`, with one more reader. */
static struct block *claim(struct s3_stream *stream, const struct s3_source *source,
                           uint64_t offset, size_t size)
{
    struct block *block = find_block(stream, offset);
    if (!block)
        block = start_block(stream, source, offset, MIN(charge(size), MAX_BLOCK), false);
    if (block)
        block->readers++;
    return block;
}

/* Waits for the block's first `size` bytes. */
static int await(struct block *block, size_t size, struct error *error)
{
    while (block->result == IN_FLIGHT && block->arrived < size) {
        if (block->awaited == 0 || size < block->awaited)
            block->awaited = size;
        pthread_cond_wait(&block->pool->arrival, &block->pool->lock);
    }
    if (block->result >= 0)
        return 0;
    if (!block->failure)
        return error_no_memory(error);
    *error = *block->failure;
    return block->result;
}

static void unclaim(struct block *block, size_t delivered)
{
    block->readers--;
    block->delivered += delivered;
    if (!block->stream || block->delivered >= block->size)
        discard(block);
}

int s3_stream_prime(struct s3_stream *stream, const struct s3_source *source, struct error *error)
{
    LOCKED(&stream->pool->lock);
    struct block *block = claim(stream, source, 0, 1);
    if (!block)
        return error_no_memory(error);
    int result = await(block, 1, error);
    unclaim(block, 0);
    return result;
}

ssize_t s3_stream_read(struct s3_stream *stream, const struct s3_source *source, void *bytes,
                       size_t size, uint64_t offset, struct error *error)
{
    if (offset >= source->object.size)
        return 0;
    size = MIN(size, source->object.size - offset);
    LOCKED(&stream->pool->lock);
    stream->used_ms = clock_ms();
    const struct run *run = follow_run(stream, offset, size);
    for (size_t done = 0; done < size;) {
        struct block *block = claim(stream, source, offset + done, size - done);
        if (!block)
            return error_no_memory(error);
        if (run && done == 0)
            read_ahead(stream, source, run);
        size_t skip = offset + done - block->offset;
        size_t count = MIN(size - done, block->size - skip);
        int result = await(block, skip + count, error);
        if (result == 0)
            UNLOCKED(&stream->pool->lock, memcpy((char *)bytes + done, block->bytes + skip, count));
        unclaim(block, count);
        if (result < 0)
            return result;
        done += count;
    }
    return (ssize_t)size;
}

int s3_stream_new(struct s3_read_pool *pool, struct s3_stream **out)
{
    struct s3_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return -ENOMEM;
    stream->pool = pool;
    *out = stream;
    return 0;
}

void s3_stream_free(struct s3_stream *stream)
{
    LOCKED(&stream->pool->lock);
    for (struct block *next = LIST_FIRST(&stream->blocks); next;) {
        struct block *block = next;
        next = LIST_NEXT(block, in_stream);
        if (block->result == IN_FLIGHT)
            s3_read_cancel(stream->pool->client, block);
        discard(block);
    }
    free(stream);
}

int s3_read_pool_new(struct s3_client *client, struct s3_read_pool **out)
{
    struct s3_read_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return -ENOMEM;
    *pool = (struct s3_read_pool){
        .client = client, .lock = PTHREAD_MUTEX_INITIALIZER, .arrival = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&pool->blocks);
    *out = pool;
    return 0;
}

void s3_read_pool_free(struct s3_read_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (!TAILQ_EMPTY(&pool->blocks))
        pthread_cond_wait(&pool->arrival, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->spare_count; i++)
        munmap(pool->spares[i], MAX_BLOCK);
    free(pool);
}
