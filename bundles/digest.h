/* SHA-256, as hex. */
#pragma once

#include "bundles/manifest.h"
#include "bundles/observer.h"

#include <openssl/evp.h>

struct digest {
    EVP_MD *algorithm;
    EVP_MD_CTX *context;
    bool failed; /* digest_end() tells */
};

/* On a zeroed digest, or one that has ended. */
void digest_begin(struct digest *digest);
void digest_add(struct digest *digest, const void *bytes, size_t size);
int digest_end(struct digest *digest, struct sha256 *out, struct error *error);
void digest_clear(struct digest *digest);

int digest_file(int fd, const struct observer *observer, struct sha256 *out, struct error *error);
