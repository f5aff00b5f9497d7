/* SHA-256, as lower-case hex. */
#pragma once

#include "base/cleanup.h"
#include "s3/client.h"

#include <openssl/evp.h>

DEFINE_CLEANUP(EVP_MD_CTX *, EVP_MD_CTX_free)
#define AUTO_DIGEST CLEANUP(EVP_MD_CTX_freep)

/* NULL if there is no memory. */
EVP_MD_CTX *s3_digest_new(void);
int s3_digest_end(EVP_MD_CTX *digest, char out[S3_DIGEST_SIZE]);
int s3_digest_bytes(const void *bytes, size_t size, char out[S3_DIGEST_SIZE]);
/* Feeds part of a file to `digest`, and to `second` unless that is NULL. -EAGAIN if the file ends
 * early. */
int s3_digest_file(int fd, uint64_t offset, uint64_t size, EVP_MD_CTX *digest, EVP_MD_CTX *second);
