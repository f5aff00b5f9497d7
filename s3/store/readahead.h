/* Reads objects by ranges, ahead of sequential readers and in parallel, in bounded memory. Any
 * thread may call, and the reads of one stream may come at once and somewhat out of order. */
#pragma once

#include "base/units.h"
#include "s3/client.h"

/* The least that one request asks for: less would take no less time. */
#define S3_READ_MIN_BLOCK (256 * KIB)
/* What all the streams of a pool hold together, beside the blocks that a read is waiting for. */
#define S3_READ_MEMORY (96 * MIB)

struct s3_read_pool;
/* One reader of one content. */
struct s3_stream;

/* Where the content is. A rename changes the key, and perhaps the ETag, between reads. */
struct s3_source {
    const char *key;
    struct s3_object object;
};

int s3_read_pool_new(struct s3_client *client, struct s3_read_pool **out);
/* Free its streams first. */
void s3_read_pool_free(struct s3_read_pool *pool);

int s3_stream_new(struct s3_read_pool *pool, struct s3_stream **out);
void s3_stream_free(struct s3_stream *stream);
DEFINE_CLEANUP(struct s3_stream *, s3_stream_free)

/* Waits for the first byte of an object that is not empty, and keeps its block for reading. */
int s3_stream_prime(struct s3_stream *stream, const struct s3_source *source, struct error *error);
/* Short only at the end of the object. Fails as s3/client.h lists. */
ssize_t s3_stream_read(struct s3_stream *stream, const struct s3_source *source, void *bytes,
                       size_t size, uint64_t offset, struct error *error);
