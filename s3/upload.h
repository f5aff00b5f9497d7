/* A local file to one object, whole or not at all. The server checks every request's SHA-256. */
#pragma once

#include "base/units.h"
#include "s3/client.h"

/* S3's limit. */
#define S3_MAX_OBJECT_SIZE (5120 * GIB)

struct s3_upload {
    const char *key, *condition;
    int fd; /* -1 for an empty object */
    /* Both are optional, run on the caller's thread, and stop the upload with a negative errno. */
    int (*progress)(void *context, uint64_t more_bytes, struct error *error);
    /* Comes just before the request that makes the object visible. */
    int (*committing)(void *context, const char *sha256, struct error *error);
    void *context;
};

/* A condition that fails is no error if the object holds these very bytes, as it does after an
 * attempt whose answer was lost. -EAGAIN if the file changed under the upload. */
int s3_upload(struct s3_client *client, const struct s3_upload *upload, struct s3_object *out,
              struct error *error);

/* 1 if the object's ETag is the checksum of the file's bytes, else 0 or a negative errno. It never
 * is where the server encrypts with KMS. */
int s3_etag_matches(const struct s3_object *object, int fd);
