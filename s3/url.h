/* s3://BUCKET/KEY. The key is taken as typed: nothing in it is decoded. Needs no library, so the
 * main program uses it too. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum {
    S3_MAX_BUCKET = 255, /* the oldest AWS buckets; new ones have 63 */
    S3_MAX_KEY = 1024,   /* S3's limit, in bytes of UTF-8 */
};

struct s3_url {
    char bucket[S3_MAX_BUCKET + 1];
    char key[S3_MAX_KEY + 1];
};

/* Whether the user meant an S3 URL, well formed or not. */
bool s3_is_url(const char *text);
/* Of whatever scheme, and so no local path. */
bool s3_is_any_url(const char *text);
/* A usage error with the code "invalid_url" says what is wrong. */
int s3_url_parse(const char *text, struct s3_url *out, struct error *error);
/* The same, for a directory: the key is empty or ends in a slash, which is added if missing. */
int s3_url_parse_prefix(const char *text, struct s3_url *out, struct error *error);
/* -ENAMETOOLONG, or -EILSEQ if it is not UTF-8. */
int s3_key_check(const char *key);
