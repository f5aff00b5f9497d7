/* Requests to one bucket. One thread drives them all over reused connections; any thread may ask.
 * Signing, retries, region redirects, clock skew and stalls are dealt with here. */
#pragma once

#include "base/array.h"
#include "base/cleanup.h"
#include "s3/url.h"

#include <stdint.h>
#include <time.h>

struct s3_settings;
struct s3_client;

enum { S3_ETAG_SIZE = 128, S3_DIGEST_SIZE = 65 };
/* In a row. Servers send them while they skip deleted versions, but not without end. */
enum { S3_MAX_EMPTY_PAGES = 1000 };

struct s3_object {
    uint64_t size;
    time_t modified;
    char etag[S3_ETAG_SIZE]; /* without quotes */
};

struct s3_entry {
    char *key;      /* whole and decoded; one that holds a NUL is left out */
    bool is_prefix; /* a common prefix, which ends in a slash; `object` is then zero */
    struct s3_object object;
};

struct s3_page {
    ARRAY(struct s3_entry) entries; /* in no promised order; may be empty before the last page */
    char *next;                     /* the token of the next page; NULL on the last */
};

void s3_page_clear(struct s3_page *page);

/* A `condition` is what the key must hold: an ETag, or one of these. */
#define S3_ANY NULL
#define S3_ABSENT ""

/* Results, beside 0:
 *   -ENOENT        no such key (a missing bucket is -ENXIO)
 *   -ESTALE        the condition does not hold
 *   -EACCES        refused, or wrong credentials
 *   -EHOSTUNREACH  no useful answer after every retry
 *   -ECANCELED, -ENOMEM, -EINVAL, and -EIO for the rest */

/* Starts a thread, so confine the process first. `settings` must outlive the client. */
int s3_client_new(struct s3_settings *settings, const char *bucket, struct s3_client **out,
                  struct error *error);
/* Requests that are left end with -ECANCELED. */
void s3_client_free(struct s3_client *client);
DEFINE_CLEANUP(struct s3_client *, s3_client_free)
const char *s3_client_bucket(const struct s3_client *client);
/* As s3_settings_origin(), with the region that the server has named. */
char *s3_client_origin(struct s3_client *client);

/* Blocking requests. */

int s3_head(struct s3_client *client, const char *key, struct s3_object *out, struct error *error);
/* The answer to a HEAD has no body, so a missing bucket looks like a missing key. This asks again
 * after a failure, for the reason. */
int s3_head_explained(struct s3_client *client, const char *key, struct s3_object *out,
                      struct error *error);
/* Whether the credentials may write `key`. Leaves no object. */
int s3_check_writable(struct s3_client *client, const char *key, struct error *error);
/* The whole of one version into `fd`, from offset 0, by parallel ranges, with a progress bar. */
int s3_download(struct s3_client *client, const char *key, const struct s3_object *object, int fd,
                struct error *error);
/* Reads one version through, for its SHA-256. */
int s3_hash(struct s3_client *client, const char *key, const struct s3_object *object,
            char sha256[S3_DIGEST_SIZE], struct error *error);
/* One page. `token` is NULL at first; `max_keys` may be 0 for the server's limit. */
int s3_list_page(struct s3_client *client, const char *prefix, bool delimited, const char *token,
                 unsigned max_keys, struct s3_page *out, struct error *error);
/* A result other than 0 ends the listing and is returned; the visitor fills the error. */
typedef int s3_visitor(void *context, const struct s3_entry *entry, struct error *error);
/* Every page. */
int s3_list(struct s3_client *client, const char *prefix, bool delimited, s3_visitor *visit,
            void *context, struct error *error);
/* On the server, in parts if large. -ESTALE if `from` is no longer `source`, or `to` does not meet
 * the condition. `out` may be NULL. */
int s3_copy(struct s3_client *client, const char *from, const struct s3_object *source,
            const char *to, const char *condition, struct s3_object *out, struct error *error);
/* A missing key is no error. */
int s3_delete(struct s3_client *client, const char *key, const char *condition,
              struct error *error);

/* Reading without waiting. */

struct s3_range {
    const char *key, *etag;
    uint64_t offset;
    size_t size; /* not 0, and within the object */
    void *bytes; /* where they go; if NULL, to `fd` at `fd_offset` */
    int fd;
    uint64_t fd_offset;
    /* Called once, on the client's thread: it must not wait for a request. It may start one. */
    void (*done)(void *context, int result, const struct error *error);
    /* Optional, on the same thread: the first `size` bytes have arrived, and will not change. */
    void (*progress)(void *context, size_t size);
    void *context;
};

/* Copies *range and its strings. After a failure, done() is not called. */
int s3_read_start(struct s3_client *client, const struct s3_range *range);
/* Hurries every read with this context to its done(), with -ECANCELED unless it had finished. */
void s3_read_cancel(struct s3_client *client, const void *context);
