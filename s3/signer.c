#include "s3/signer.h"

#include "base/text.h"
#include "s3/digest.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define UNRESERVED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

char *s3_encode(const char *text, bool is_path)
{
    char *encoded = malloc(3 * strlen(text) + 1);
    if (!encoded)
        return NULL;
    char *out = encoded;
    for (; *text; text++) {
        if (strchr(UNRESERVED, *text) || (is_path && *text == '/'))
            *out++ = *text;
        else
            out += sprintf(out, "%%%02X", (unsigned char)*text);
    }
    *out = '\0';
    return encoded;
}

/* By name alone: "a" comes before "a-b", though ':' and '=' come after '-'. */
static int compare_names(const void *left, const void *right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    size_t a_length = strcspn(a, ":="), b_length = strcspn(b, ":=");
    int order = memcmp(a, b, a_length < b_length ? a_length : b_length);
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

/* Joins the sorted lines, each cut at the first of the `stop` characters. */
static char *join_sorted(struct strings *lines, char separator, const char *stop)
{
    if (lines->count > 1)
        qsort(lines->items, lines->count, sizeof *lines->items, compare_names);
    size_t size = 1;
    ARRAY_FOR_EACH (line, lines)
        size += strlen(*line) + 1;
    char *joined = malloc(size);
    if (!joined)
        return NULL;
    char *out = joined;
    ARRAY_FOR_EACH (line, lines) {
        if (line != lines->items)
            *out++ = separator;
        out = mempcpy(out, *line, strcspn(*line, stop));
    }
    *out = '\0';
    return joined;
}

char *s3_join_query(struct strings *pairs)
{
    return join_sorted(pairs, '&', "");
}

/* Each step's HMAC is the key of the next; the last is the signature. */
static int chain(const char *secret, const char *const *steps, char out[S3_DIGEST_SIZE])
{
    AUTO_FREE char *first = text_format("AWS4%s", secret);
    if (!first)
        return -ENOMEM;
    unsigned char key[SHA256_DIGEST_LENGTH], next[SHA256_DIGEST_LENGTH];
    for (const char *const *step = steps; *step; step++) {
        bool is_first = step == steps;
        if (!HMAC(EVP_sha256(), is_first ? (void *)first : key,
                  (int)(is_first ? strlen(first) : sizeof key), (const unsigned char *)*step,
                  strlen(*step), next, NULL))
            return -ENOMEM;
        memcpy(key, next, sizeof key);
    }
    text_hex(key, sizeof key, out);
    return 0;
}

static int authorize(const struct s3_signing *signing, const struct s3_keys *keys,
                     const char *stamp, struct strings *headers)
{
    char day[sizeof "20130524"], hash[S3_DIGEST_SIZE], signature[S3_DIGEST_SIZE];
    *(char *)mempcpy(day, stamp, sizeof day - 1) = '\0';
    AUTO_FREE char *lines = join_sorted(headers, '\n', "");
    AUTO_FREE char *names = join_sorted(headers, ';', ":");
    AUTO_FREE char *scope = text_format("%s/%s/s3/aws4_request", day, signing->region);
    if (!lines || !names || !scope)
        return -ENOMEM;
    AUTO_FREE char *canonical =
        text_format("%s\n%s\n%s\n%s\n\n%s\n%s", signing->method, signing->path, signing->query,
                    lines, names, signing->payload_sha256);
    if (!canonical || s3_digest_bytes(canonical, strlen(canonical), hash) < 0)
        return -ENOMEM;
    AUTO_FREE char *text = text_format(ALGORITHM "\n%s\n%s\n%s", stamp, scope, hash);
    const char *const steps[] = {day, signing->region, "s3", "aws4_request", text, NULL};
    if (!text || chain(keys->secret, steps, signature) < 0)
        return -ENOMEM;
    return strings_add_format(
        headers, "authorization:" ALGORITHM " Credential=%s/%s,SignedHeaders=%s,Signature=%s",
        keys->id, scope, names, signature);
}

int s3_sign(const struct s3_signing *signing, const struct s3_keys *keys, struct strings *headers)
{
    struct tm time;
    char stamp[sizeof "20130524T000000Z"];
    if (!gmtime_r(&signing->now, &time) || !strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &time))
        return -ERANGE;
    if (strings_add_format(headers, "x-amz-content-sha256:%s", signing->payload_sha256) < 0 ||
        strings_add_format(headers, "x-amz-date:%s", stamp) < 0 ||
        (keys->token && strings_add_format(headers, "x-amz-security-token:%s", keys->token) < 0))
        return -ENOMEM;
    return keys->id ? authorize(signing, keys, stamp, headers) : 0;
}
