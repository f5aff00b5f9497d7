#include "s3/store/blocks.h"

#include "base/clock.h"
#include "base/lock.h"

#include <string.h>
#include <sys/param.h>

/* Sixteen requests in flight: 2 GiB/s at a latency of 30 ms. */
#define MAX_WINDOW (64 * MIB)
/* A read this close to a run's front continues it: the kernel's own read-ahead comes unordered. */
#define RUN_SLACK (2 * MIB)
/* A shorter run is someone looking at a header. */
#define MIN_RUN (128 * KIB)
/* The window is this many times what the run has read. */
enum { WINDOW_GROWTH = 8 };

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
        struct block *block = s3_block_find(stream, offset);
        if (!block)
            block = s3_block_start(stream, source, offset, size, true);
        if (!block)
            return;
        offset = block->offset + block->size;
    }
}

int s3_stream_prime(struct s3_stream *stream, const struct s3_source *source, struct error *error)
{
    LOCKED(&stream->pool->lock);
    struct block *block = s3_block_claim(stream, source, 0, 1);
    if (!block)
        return error_no_memory(error);
    int result = s3_block_await(block, 1, error);
    s3_block_unclaim(block, 0);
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
        struct block *block = s3_block_claim(stream, source, offset + done, size - done);
        if (!block)
            return error_no_memory(error);
        if (run && done == 0)
            read_ahead(stream, source, run);
        size_t skip = offset + done - block->offset;
        size_t count = MIN(size - done, block->size - skip);
        int result = s3_block_await(block, skip + count, error);
        if (result == 0)
            UNLOCKED(&stream->pool->lock, memcpy((char *)bytes + done, block->bytes + skip, count));
        s3_block_unclaim(block, count);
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
