#include "s3/url.h"

#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#define SCHEME "s3://"
#define BUCKET_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

bool s3_is_url(const char *text)
{
    return strncasecmp(text, "s3:/", strlen("s3:/")) == 0;
}

bool s3_is_any_url(const char *text)
{
    return s3_is_url(text) || strstr(text, "://");
}

int s3_key_check(const char *key)
{
    size_t length = strlen(key);
    if (length > S3_MAX_KEY)
        return -ENAMETOOLONG;
    return text_is_utf8(key, length) ? 0 : -EILSEQ;
}

static int invalid(const char *text, const char *why, struct error *error)
{
    error_coded(error, -EINVAL, "invalid_url", "%.200s is not a valid S3 URL: %s", text, why);
    error->kind = ERROR_USAGE;
    return -EINVAL;
}

int s3_url_parse(const char *text, struct s3_url *out, struct error *error)
{
    if (strncasecmp(text, SCHEME, strlen(SCHEME)) != 0)
        return invalid(text, "write it as s3://BUCKET/KEY", error);
    const char *bucket = text + strlen(SCHEME);
    size_t length = strcspn(bucket, "/");
    if (length == 0)
        return invalid(text, "it names no bucket; write it as s3://BUCKET/KEY", error);
    if (memchr(bucket, '@', length))
        return invalid(SCHEME "...@...", "credentials belong in AWS_ACCESS_KEY_ID and its kin",
                       error);
    if (length > S3_MAX_BUCKET)
        return invalid(text, "the bucket's name is longer than 255 bytes", error);
    if (strspn(bucket, BUCKET_CHARACTERS) != length || bucket[0] == '.')
        return invalid(text,
                       "a bucket's name has only letters, digits, dots and dashes "
                       "(a server's address belongs in AWS_ENDPOINT_URL)",
                       error);
    const char *key = bucket + length + (bucket[length] == '/');
    int result = s3_key_check(key);
    if (result < 0)
        return invalid(
            text, result == -EILSEQ ? "the key is not UTF-8" : "the key is longer than 1024 bytes",
            error);
    *(char *)mempcpy(out->bucket, bucket, length) = '\0';
    stpcpy(out->key, key);
    return 0;
}

/* Servers and proxies disagree on what such a name means. */
static bool has_odd_name(const char *prefix)
{
    for (const char *name = prefix; *name; name += strcspn(name, "/") + 1)
        if (*name == '/' || text_starts_with(name, "./") || text_starts_with(name, "../"))
            return true;
    return false;
}

int s3_url_parse_prefix(const char *text, struct s3_url *out, struct error *error)
{
    struct s3_url url;
    int result = s3_url_parse(text, &url, error);
    if (result < 0)
        return result;
    size_t length = strlen(url.key);
    if (length > 0 && url.key[length - 1] != '/') {
        if (length == S3_MAX_KEY)
            return invalid(text, "the key is longer than 1024 bytes", error);
        stpcpy(url.key + length, "/");
    }
    if (has_odd_name(url.key))
        return invalid(text, "a prefix cannot hold \"//\", \".\" or \"..\"", error);
    *out = url;
    return 0;
}
