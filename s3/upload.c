#include "s3/upload.h"

#include "base/io.h"
#include "base/text.h"
#include "s3/digest.h"
#include "s3/multipart.h"

#include <inttypes.h>
#include <openssl/md5.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* A file up to this size is read once, into memory. */
#define SMALL_FILE (256 * KIB)

struct sending {
    struct s3_client *client;
    const struct s3_upload *upload;
    struct s3_object object;
    char sha256[S3_DIGEST_SIZE]; /* once it is known */
    EVP_MD_CTX *whole;
};

static int unreadable(const struct s3_upload *upload, int result, struct error *error)
{
    if (result == -EAGAIN)
        return error_set(error, result, "the file for \"%s\" changed while it was uploaded",
                         upload->key);
    return error_system(error, result, "cannot read the file for \"%s\"", upload->key);
}

static int report(const struct s3_upload *upload, uint64_t bytes, struct error *error)
{
    return upload->progress ? upload->progress(upload->context, bytes, error) : 0;
}

static int announce(const struct sending *sending, struct error *error)
{
    const struct s3_upload *upload = sending->upload;
    return upload->committing ? upload->committing(upload->context, sending->sha256, error) : 0;
}

/* `whole` may be NULL. */
static int body_from_file(const struct s3_upload *upload, uint64_t offset, uint64_t size,
                          EVP_MD_CTX *whole, struct s3_body *body, struct error *error)
{
    *body = (struct s3_body){.fd = upload->fd, .offset = offset, .size = size};
    AUTO_DIGEST EVP_MD_CTX *digest = s3_digest_new();
    int result = digest ? s3_digest_file(upload->fd, offset, size, digest, whole) : -ENOMEM;
    if (result == 0)
        result = s3_digest_end(digest, body->sha256);
    return result < 0 ? unreadable(upload, result, error) : 0;
}

static int send_body(struct sending *sending, struct s3_body body, struct error *error)
{
    if (!*body.sha256 && s3_digest_bytes(body.bytes, body.size, body.sha256) < 0)
        return error_no_memory(error);
    stpcpy(sending->sha256, body.sha256);
    AUTO_REQUEST struct s3_request request = {
        .method = "PUT", .verb = "upload", .key = sending->upload->key, .body = body};
    s3_request_condition(&request, "", sending->upload->condition);
    int result = announce(sending, error);
    if (result < 0)
        return result;
    result = s3_request_run(sending->client, &request, error);
    if (result == -ENOENT && sending->upload->condition) /* the object that we changed is gone */
        return error->number = -ESTALE;
    return result < 0 ? result : s3_request_etag(&request, sending->object.etag, error);
}

static int send_whole(struct sending *sending, struct error *error)
{
    const struct s3_upload *upload = sending->upload;
    struct s3_body body = {.size = sending->object.size};
    if (body.size > SMALL_FILE) {
        int result = body_from_file(upload, 0, body.size, NULL, &body, error);
        return result < 0 ? result : send_body(sending, body, error);
    }
    AUTO_FREE char *bytes = malloc(body.size + 1);
    ssize_t count = bytes ? io_pread_full(upload->fd, bytes, body.size, 0) : -ENOMEM;
    if (count != (ssize_t)body.size)
        return unreadable(upload, count < 0 ? (int)count : -EAGAIN, error);
    body.bytes = bytes;
    return send_body(sending, body, error);
}

static int make_part(void *context, uint64_t offset, uint64_t size, struct s3_request *request,
                     struct error *error)
{
    struct sending *sending = context;
    int result = report(sending->upload, size, error);
    if (result < 0)
        return result;
    return body_from_file(sending->upload, offset, size, sending->whole, &request->body, error);
}

static int send_parts(struct sending *sending, struct error *error)
{
    const struct s3_upload *upload = sending->upload;
    uint64_t size = sending->object.size;
    AUTO_DIGEST EVP_MD_CTX *whole = sending->whole = s3_digest_new();
    if (!whole)
        return error_no_memory(error);
    CLEANUP(s3_multipart_end)
    struct s3_multipart parts = {.client = sending->client, .key = upload->key};
    if (s3_multipart_begin(&parts, error) < 0 ||
        s3_multipart_send(&parts, size, s3_part_size(size), make_part, sending, error) < 0)
        return error->number;
    if (s3_digest_end(whole, sending->sha256) < 0)
        return error_no_memory(error);
    int result = announce(sending, error);
    if (result < 0)
        return result;
    return s3_multipart_complete(&parts, upload->condition, sending->object.etag, error);
}

/* After -ESTALE, which stays the result if other bytes are there. */
static int accept_same_bytes(struct sending *sending, struct error *error)
{
    if (!*sending->sha256) /* the server refused a request that had no condition */
        return error->number = -EIO;
    const char *key = sending->upload->key, *condition = sending->upload->condition;
    struct s3_object there = {.etag = S3_ABSENT};
    char sha256[S3_DIGEST_SIZE] = "";
    int result = s3_head(sending->client, key, &there, error);
    if (result == 0 && there.size == sending->object.size)
        result = s3_hash(sending->client, key, &there, sha256, error);
    if (result < 0 && result != -ENOENT && result != -ESTALE)
        return result;
    if (text_equal(sha256, sending->sha256)) {
        sending->object = there;
        return 0;
    }
    if (!condition || text_equal(condition, there.etag))
        return error_set(error, -EAGAIN, "the server dropped the upload to s3://%s/%s",
                         s3_client_bucket(sending->client), key);
    return s3_conflict(sending->client, key, -ESTALE, error);
}

static int conclude(struct sending *sending, int result, struct s3_object *out, struct error *error)
{
    sending->object.modified = time(NULL);
    if (result == -ESTALE)
        result = accept_same_bytes(sending, error);
    if (result == 0 && out)
        *out = sending->object;
    return result;
}

int s3_upload(struct s3_client *client, const struct s3_upload *upload, struct s3_object *out,
              struct error *error)
{
    struct stat status = {0};
    if (upload->fd >= 0 && fstat(upload->fd, &status) < 0)
        return unreadable(upload, -errno, error);
    uint64_t size = (uint64_t)status.st_size;
    if (size > S3_MAX_OBJECT_SIZE)
        return error_set(error, -EFBIG, "\"%s\" is larger than the 5 TiB that S3 takes",
                         upload->key);
    struct sending sending = {client, upload, {.size = size}};
    if (size > S3_PART_SIZE)
        return conclude(&sending, send_parts(&sending, error), out, error);
    int result = conclude(&sending, send_whole(&sending, error), out, error);
    struct error too_late;
    (void)report(upload, size, &too_late);
    return result;
}

static int md5_of(int fd, uint64_t offset, uint64_t size, unsigned char sum[MD5_DIGEST_LENGTH])
{
    AUTO_DIGEST EVP_MD_CTX *digest = EVP_MD_CTX_new();
    if (!digest || !EVP_DigestInit_ex(digest, EVP_md5(), NULL))
        return -ENOMEM;
    int result = s3_digest_file(fd, offset, size, digest, NULL);
    return result == 0 && !EVP_DigestFinal_ex(digest, sum, NULL) ? -ENOMEM : result;
}

static bool starts_with_sum(const char *etag, const unsigned char sum[MD5_DIGEST_LENGTH])
{
    char hex[2 * MD5_DIGEST_LENGTH + 1];
    text_hex(sum, MD5_DIGEST_LENGTH, hex);
    return text_starts_with(etag, hex);
}

/* Such an ETag is the MD5 of the parts' MD5s, a dash, and their number. */
static int matches_in_parts(const struct s3_object *object, int fd, uint64_t part_size)
{
    char suffix[24];
    (void)snprintf(suffix, sizeof suffix, "-%" PRIu64, howmany(object->size, part_size));
    if (!text_ends_with(object->etag, suffix))
        return 0;
    unsigned char sum[MD5_DIGEST_LENGTH];
    AUTO_DIGEST EVP_MD_CTX *digest = EVP_MD_CTX_new();
    if (!digest || !EVP_DigestInit_ex(digest, EVP_md5(), NULL))
        return -ENOMEM;
    for (uint64_t offset = 0; offset < object->size; offset += part_size) {
        int result = md5_of(fd, offset, MIN(part_size, object->size - offset), sum);
        if (result < 0 || !EVP_DigestUpdate(digest, sum, sizeof sum))
            return result ?: -ENOMEM;
    }
    return EVP_DigestFinal_ex(digest, sum, NULL) ? starts_with_sum(object->etag, sum) : -ENOMEM;
}

int s3_etag_matches(const struct s3_object *object, int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    if ((uint64_t)status.st_size != object->size)
        return 0;
    if (!strchr(object->etag, '-')) {
        unsigned char sum[MD5_DIGEST_LENGTH];
        return md5_of(fd, 0, object->size, sum) ?: starts_with_sum(object->etag, sum);
    }
    /* Ours, then what other common clients use. */
    const uint64_t part_sizes[] = {s3_part_size(object->size), 5 * MIB, 15 * MIB, 16 * MIB};
    int result = 0;
    for (size_t i = 0; result == 0 && i < COUNT_OF(part_sizes); i++)
        result = matches_in_parts(object, fd, part_sizes[i]);
    return result;
}
