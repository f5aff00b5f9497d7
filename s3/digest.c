#include "s3/digest.h"

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

#include <openssl/sha.h>
#include <sys/param.h>

#define READ_STEP (64 * KIB)

EVP_MD_CTX *s3_digest_new(void)
{
    AUTO_DIGEST EVP_MD_CTX *digest = EVP_MD_CTX_new();
    return digest && EVP_DigestInit_ex(digest, EVP_sha256(), NULL) ? TAKE(digest) : NULL;
}

int s3_digest_end(EVP_MD_CTX *digest, char out[S3_DIGEST_SIZE])
{
    unsigned char sum[SHA256_DIGEST_LENGTH];
    if (!EVP_DigestFinal_ex(digest, sum, NULL))
        return -ENOMEM;
    text_hex(sum, sizeof sum, out);
    return 0;
}

int s3_digest_bytes(const void *bytes, size_t size, char out[S3_DIGEST_SIZE])
{
    AUTO_DIGEST EVP_MD_CTX *digest = s3_digest_new();
    return digest && EVP_DigestUpdate(digest, bytes, size) ? s3_digest_end(digest, out) : -ENOMEM;
}

int s3_digest_file(int fd, uint64_t offset, uint64_t size, EVP_MD_CTX *digest, EVP_MD_CTX *second)
{
    char buffer[READ_STEP];
    for (uint64_t done = 0; done < size; done += READ_STEP) {
        size_t wanted = MIN(size - done, READ_STEP);
        ssize_t count = io_pread_full(fd, buffer, wanted, (off_t)(offset + done));
        if (count != (ssize_t)wanted)
            return count < 0 ? (int)count : -EAGAIN;
        if (!EVP_DigestUpdate(digest, buffer, wanted) ||
            (second && !EVP_DigestUpdate(second, buffer, wanted)))
            return -ENOMEM;
    }
    return 0;
}
