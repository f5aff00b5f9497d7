/* One S3 request through all its attempts: what the client's operations are made of.
 *
 * client.c runs requests on its thread; attempt.c puts one on the wire; outcome.c says what the
 * answer means. */
#pragma once

#include "base/lock.h"
#include "s3/client.h"
#include "s3/settings.h"
#include "s3/xml.h"

#include <curl/curl.h>
#include <stdatomic.h>
#include <sys/queue.h>

#define S3_TAGS "x-amz-tagging"

/* Sets an option of the handle `easy`, and says whether that worked. */
#define SET(option, value) (curl_easy_setopt(easy, CURLOPT_##option, value) == CURLE_OK)

struct s3_body {
    const void *bytes; /* if NULL, from `fd` at `offset` */
    int fd;
    uint64_t offset, size;
    char sha256[SHA256_HEX_SIZE]; /* may be left empty with `bytes` */
};

/* What starts afresh with each attempt. */
struct s3_attempt {
    CURL *easy;
    struct curl_slist *headers;
    char problem[CURL_ERROR_SIZE];
    char region[S3_REGION_SIZE]; /* that it was signed for */
    time_t skew;                 /* likewise */
    ARRAY(char) reply;
    uint64_t sent, written; /* of the body: to libcurl, and by it to the socket */
    uint64_t moved_ms;
    size_t resumed_at; /* how much of the range was there already */
    unsigned sendings; /* that libcurl began; counted only with `looks_first` */
    bool range_checked, has_md5;
    bool aborted; /* by us, for the reason in request->error */
};

struct s3_request {
    const char *method;
    const char *verb;  /* for messages: "cannot VERB s3://BUCKET/SUBJECT" */
    const char *key;   /* NULL for the bucket itself */
    const char *about; /* the subject, where there is no key */
    struct strings query, headers;
    struct s3_body body;
    struct s3_range range; /* unless its size is 0, where the reply goes */
    const char *root;      /* the XML element that a good reply consists of, or NULL */
    bool slow;             /* the server may work for minutes before it answers */
    bool looks_first;      /* when a retry is due, it ends with 0 and `owes_look` instead */
    bool wants_metadata, wants_text;
    /* Called once, on the client's thread, which then forgets the request. */
    void (*done)(struct s3_request *request);
    void *context;

    int result;
    struct error error;
    long status;
    struct s3_object object; /* from the reply's headers; what is missing is zero */
    struct s3_xml *xml;
    char *metadata; /* the object's headers (s3/metadata.h), if wanted */
    char *text;     /* the reply's body, if wanted; NULL for want of memory */

    struct s3_client *client;
    TAILQ_ENTRY(s3_request) link;
    struct s3_attempt attempt;
    unsigned failures, corrections;
    uint64_t due_ms, failing_since_ms;
    size_t received; /* of the range */
    bool cancelled, accepts_gzip;
    bool owes_look; /* before its next attempt */
};

TAILQ_HEAD(s3_requests, s3_request);

enum s3_write_kind {
    S3_WRITE_PUT,
    S3_WRITE_MULTIPART,
    S3_WRITE_COPY,
    S3_WRITE_DELETE,
    S3_WRITE_KIND_COUNT,
};

/* How a server wants the ETag in If-Match. */
enum s3_condition_style {
    S3_CONDITION_UNKNOWN,
    S3_CONDITION_QUOTED,
    S3_CONDITION_BARE, /* Ceph, and so DigitalOcean Spaces */
    S3_CONDITION_NONE, /* Aliyun refuses conditions, and Google ignores them */
};

struct s3_client {
    struct s3_settings *settings;
    char bucket[S3_MAX_BUCKET + 1];
    struct s3_journal *journal; /* where multipart uploads are noted, or NULL */
    CURLM *multi;
    pthread_t thread;

    /* What the server's answers have shown. */
    _Atomic enum s3_condition_style conditions[S3_WRITE_KIND_COUNT];
    atomic_bool answered, noted_races;
    bool wants_md5; /* as a bucket with Object Lock does; the client's thread alone uses it */

    pthread_mutex_t lock; /* guards what follows; only the client's thread changes the last two */
    struct s3_requests waiting, active;
    bool cancelled, stopping;
    char region[S3_REGION_SIZE];
    time_t skew; /* the server's clock less ours */
};

/* request.c. A failure while building a request is kept in it, and sending it then fails. */

void s3_request_query(struct s3_request *request, const char *name, const char *value);
/* "name:value", with the name in lower case. */
void s3_request_header(struct s3_request *request, const char *format, ...) PRINTF(2);
/* Returns whether there was one. */
bool s3_request_drop_header(struct s3_request *request, const char *name);
/* Sends it and waits. Not for the client's own thread. */
int s3_request_run(struct s3_client *client, struct s3_request *request, struct error *error);
/* The ETag of a successful request: from its XML if it has `root`, else from its headers. */
int s3_request_etag(struct s3_request *request, char out[S3_ETAG_SIZE], struct error *error);
bool s3_request_has_code(const struct s3_request *request, const char *code);
/* Sets the request's result, and its error to "cannot VERB URL: " and the cause. */
int s3_request_fail(struct s3_request *request, int number, const char *format, ...) PRINTF(3);
/* Suits CLEANUP(). */
void s3_request_clear(struct s3_request *request);
#define AUTO_REQUEST CLEANUP(s3_request_clear)

/* Requests that one thread has in flight together. */
struct s3_batch {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t in_flight;
    struct error error; /* the first; its number is 0 until then */
};

#define S3_BATCH_INIT                                                                              \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER                     \
    }

void s3_batch_add(struct s3_batch *batch);
/* Takes one away. Suits s3_range's done(), with the batch as its context. */
void s3_batch_done(void *batch, int result, const struct error *error);
/* Waits until at most `left` are in flight, and returns the first failure. */
int s3_batch_wait(struct s3_batch *batch, size_t left, struct error *error);

/* client.c */

/* Always ends in done(). */
void s3_client_submit(struct s3_client *client, struct s3_request *request);
/* The server's time, as far as it is known. */
time_t s3_client_time(struct s3_client *client);

/* write.c */

/* As s3_request_run(), for a request that changes its key if `condition` holds. Else -ESTALE, or
 * -ENOENT if an object should be there and none is. */
int s3_write(struct s3_client *client, struct s3_request *request, enum s3_write_kind kind,
             const char *condition, struct error *error);
/* Only looks, and fails in the same way. */
int s3_check_condition(struct s3_client *client, const char *key, const char *condition,
                       struct error *error);
/* Fails with the code "conflict". */
int s3_conflict(const struct s3_client *client, const char *key, int number, struct error *error);

/* attempt.c, on the client's thread. */

/* Sets the options for TLS and timeouts that every connection has. */
bool s3_set_connection(CURL *easy, const struct s3_settings *settings);
/* Makes request->attempt.easy, or fails the request. */
int s3_attempt_begin(struct s3_request *request);
/* Of the reply; NULL if there is none. Lasts until the next call. */
const char *s3_attempt_header(const struct s3_request *request, const char *name);
/* Whether the server has unpacked an object that is stored with gzip, as Google and R2 do. */
bool s3_attempt_is_transcoded(const struct s3_request *request);
void s3_attempt_end(struct s3_request *request);

/* outcome.c, on the client's thread. Sets the request's result, and returns true if it is to be
 * tried again at due_ms. */
bool s3_outcome_judge(struct s3_request *request, CURLcode code);
