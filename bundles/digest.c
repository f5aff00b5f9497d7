#include "bundles/digest.h"

#include "base/io.h"
#include "base/text.h"

enum { BUFFER_SIZE = 128 * 1024 };

void digest_begin(struct digest *digest)
{
    if (!digest->algorithm)
        digest->algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
    if (!digest->context)
        digest->context = EVP_MD_CTX_new();
    digest->failed = !digest->algorithm || !digest->context ||
                     !EVP_DigestInit_ex(digest->context, digest->algorithm, NULL);
}

void digest_add(struct digest *digest, const void *bytes, size_t size)
{
    digest->failed = digest->failed || !EVP_DigestUpdate(digest->context, bytes, size);
}

int digest_end(struct digest *digest, struct sha256 *out, struct error *error)
{
    unsigned char sum[SHA256_DIGITS / 2];
    if (digest->failed || !EVP_DigestFinal_ex(digest->context, sum, NULL))
        return error_set(error, -EIO, "OpenSSL cannot compute SHA-256");
    text_hex(sum, sizeof(sum), out->hex);
    return 0;
}

void digest_clear(struct digest *digest)
{
    EVP_MD_CTX_free(TAKE(digest->context));
    EVP_MD_free(TAKE(digest->algorithm));
}

int digest_file(int fd, const struct observer *observer, struct sha256 *out, struct error *error)
{
    CLEANUP(digest_clear) struct digest digest = {0};
    digest_begin(&digest);
    char buffer[BUFFER_SIZE];
    ssize_t got;
    for (off_t at = 0; (got = io_pread_full(fd, buffer, sizeof(buffer), at)) > 0; at += got) {
        digest_add(&digest, buffer, (size_t)got);
        observer->progress((uint64_t)at, 0);
    }
    return got < 0 ? error_system(error, (int)got, "cannot read it")
                   : digest_end(&digest, out, error);
}
