/* What the end of an attempt means: success, a failure, or another attempt. */
#include "s3/request.h"

#include "base/clock.h"
#include "base/text.h"
#include "s3/metadata.h"
#include "s3/reply.h"

#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

enum {
    FIRST_PAUSE_MS = 100,
    MAX_DOUBLINGS = 6,
    FIRST_CONTACT_ATTEMPTS = 3, /* a server that never answered is more likely mistyped than down */
    PATIENCE_IN_STALLS = 2,     /* no attempt starts later than this after the first failure */
    MAX_CORRECTIONS = 4,        /* of the region or the clock, for one request */
    MAX_SKEW_SECONDS = 4 * 60,  /* servers allow 5 to 15 minutes */
    TRANSIENT = -EHOSTUNREACH,  /* which is also the result once the attempts are spent */
};

static const struct meaning {
    const char *code; /* NULL: any */
    long status;      /* 0: any */
    int result;
    const char *advice;
} meanings[] = {
    {"NoSuchBucket", 0, -ENXIO, "check the bucket's name and the endpoint"},
    {"InvalidAccessKeyId", 0, -EACCES, "check the credentials"},
    {"SignatureDoesNotMatch", 0, -EACCES, "check the secret key of the credentials"},
    {"ExpiredToken", 0, -EACCES, "renew the credentials"},
    {"InvalidToken", 0, -EACCES, "check the session token of the credentials"},
    {"AccessDenied", 0, -EACCES, "check the credentials and their permissions"},
    {"XAmzContentSHA256Mismatch", 0, -EAGAIN,
     "the file changed meanwhile, or was damaged on its way"},
    {"PreconditionFailed", 0, -ESTALE, "another writer has changed it"},
    {"NoSuchKey", 0, -ENOENT},
    {"InvalidObjectState", 0, -ENODATA,
     "it is archived; restore it first, as with `aws s3api restore-object`"},
    {"RequestTimeout", 0, TRANSIENT},
    {"IncompleteBody", 0, TRANSIENT},
    {"OperationAborted", 0, TRANSIENT},
    {"ConditionalRequestConflict", 0, TRANSIENT},
    {NULL, 200, TRANSIENT}, /* a copy or completion that failed after its headers were sent */
    {NULL, 301, -EIO, "check the region and the endpoint"},
    {NULL, 307, -EIO, "check the region and the endpoint"},
    {NULL, 401, -EACCES, "check the credentials"},
    {NULL, 403, -EACCES, "check the credentials and their permissions"},
    {NULL, 404, -ENOENT},
    {NULL, 408, TRANSIENT},
    {NULL, 412, -ESTALE, "another writer has changed it"},
    {NULL, 416, -ESTALE, "another writer has changed it"},
    {NULL, 429, TRANSIENT},
    {NULL, 500, TRANSIENT},
    {NULL, 502, TRANSIENT},
    {NULL, 503, TRANSIENT},
    {NULL, 504, TRANSIENT},
    {NULL, 0, -EIO},
};

static int fail_as_told(struct s3_request *request)
{
    const struct meaning *meaning = meanings;
    while ((meaning->code && !s3_request_has_code(request, meaning->code)) ||
           (meaning->status && meaning->status != request->status))
        meaning++;
    const char *code = s3_xml_text(request->xml, "Code");
    return s3_request_fail(request, meaning->result, "%.300s (%ld%s%.64s)%s%s",
                           s3_xml_text(request->xml, "Message") ?: "the server says no",
                           request->status, code ? " " : "", code ?: "",
                           meaning->advice ? "; " : "", meaning->advice ?: "");
}

static int fail_in_transport(struct s3_request *request, CURLcode code)
{
    const char *problem =
        *request->attempt.problem ? request->attempt.problem : curl_easy_strerror(code);
    if (request->attempt.sendings > 1)
        problem = "it closed the connection with no answer";
    const char *server = request->client->settings->endpoint ?: "AWS";
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return s3_request_fail(request, -EIO,
                               "the certificate of %s is not trusted: %s; AWS_CA_BUNDLE can name "
                               "a private authority",
                               server, problem);
    return s3_request_fail(request, TRANSIENT, "%s is unreachable: %s", server, problem);
}

static time_t header_time(const struct s3_request *request, const char *name)
{
    const char *text = s3_attempt_header(request, name);
    return text ? MAX(curl_getdate(text, NULL), 0) : 0;
}

static void take_object(struct s3_request *request)
{
    curl_off_t length = 0;
    curl_easy_getinfo(request->attempt.easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    request->object.size = (uint64_t)MAX(length, 0);
    const char *stored = s3_attempt_header(request, "x-goog-stored-content-length");
    if (stored)
        (void)units_parse_count(stored, &request->object.size);
    request->object.modified =
        header_time(request, "last-modified") ?: header_time(request, "date");
    (void)s3_parse_etag(s3_attempt_header(request, "etag"), request->object.etag);
    s3_metadata_take_attributes(request, &request->object);
    if (request->wants_metadata)
        request->metadata = s3_metadata_take_headers(request);
    if (request->wants_text)
        request->text = strndup(request->attempt.reply.items ?: "", request->attempt.reply.count);
}

static int judge_answer(struct s3_request *request)
{
    const struct s3_attempt *attempt = &request->attempt;
    bool succeeded = request->status / 100 == 2;
    struct error problem = {.message = "the server's reply is empty"};
    if (attempt->reply.count > 0 && request->status != 206)
        (void)s3_xml_parse(attempt->reply.items, attempt->reply.count, &request->xml, &problem);
    if (!succeeded || (request->xml && text_equal(request->xml->name, "Error")))
        return fail_as_told(request);
    if (request->root && !request->xml) /* a slow reply has no length, so it may have been cut */
        return s3_request_fail(request, request->slow ? TRANSIENT : -EIO, "%s", problem.message);
    if (request->root && !text_equal(request->xml->name, request->root))
        return s3_request_fail(request, -EIO, "the server's reply is malformed: it is no %s",
                               request->root);
    if (request->received < request->range.size)
        return s3_request_fail(request, TRANSIENT, "the server's reply ended early");
    return 0;
}

/* A redirect's Location is never followed: the keys sign only for the endpoint that the user chose.
 */
static bool correct_region(struct s3_request *request)
{
    const char *region =
        s3_attempt_header(request, "x-amz-bucket-region") ?: s3_xml_text(request->xml, "Region");
    if (!region || !s3_is_region(region) || text_equal(region, request->attempt.region))
        return false;
    stpcpy(request->client->region, region);
    return true;
}

/* By the date rather than the error's code, which the reply to a HEAD lacks. */
static bool correct_clock(struct s3_request *request)
{
    time_t date = header_time(request, "date"), skew = date - time(NULL);
    if (!date || labs(skew - request->attempt.skew) < MAX_SKEW_SECONDS)
        return false;
    request->client->skew = skew;
    return true;
}

static bool correct_checksum(struct s3_request *request)
{
    const char *message = s3_xml_text(request->xml, "Message") ?: "";
    if (request->attempt.has_md5 || !text_equal(request->method, "PUT") ||
        (!s3_request_has_code(request, "MissingContentMD5") && !strcasestr(message, "Content-MD5")))
        return false;
    request->client->wants_md5 = true;
    return true;
}

static bool correct(struct s3_request *request)
{
    long status = request->status;
    if ((status != 301 && status != 307 && status != 400 && status != 403) ||
        request->corrections++ >= MAX_CORRECTIONS)
        return false;
    LOCKED(&request->client->lock);
    bool moved = correct_region(request);
    return correct_clock(request) || moved || correct_checksum(request);
}

/* Jitter keeps requests that failed together from coming back together. */
static uint64_t pause_ms(unsigned failures)
{
    uint64_t longest = (uint64_t)FIRST_PAUSE_MS << MIN(failures - 1, MAX_DOUBLINGS);
    uint16_t chance;
    if (getrandom(&chance, sizeof chance, 0) != sizeof chance)
        return longest;
    return longest / 2 + chance % (longest / 2);
}

static bool schedule_retry(struct s3_request *request)
{
    const struct s3_client *client = request->client;
    uint64_t now = clock_ms(), attempts = client->settings->max_attempts;
    if (request->received > request->attempt.resumed_at)
        request->failures = 0;
    if (request->failures++ == 0)
        request->failing_since_ms = now;
    if (!client->answered)
        attempts = MIN(attempts, FIRST_CONTACT_ATTEMPTS);
    request->due_ms = now + pause_ms(request->failures);
    return request->failures < attempts &&
           now - request->failing_since_ms < PATIENCE_IN_STALLS * client->settings->stall_ms;
}

/* Google's endpoint ignores the conditions of a write. Each of its answers has one of these. */
static void note_server(const struct s3_request *request)
{
    struct s3_client *client = request->client;
    if (s3_attempt_header(request, "x-guploader-uploadid") ||
        s3_attempt_header(request, "x-goog-generation"))
        for (size_t kind = 0; kind < S3_WRITE_KIND_COUNT; kind++)
            client->conditions[kind] = S3_CONDITION_NONE;
    if (request->status > 0)
        client->answered = true;
}

bool s3_outcome_judge(struct s3_request *request, CURLcode code)
{
    /* Not asked for at first, as some servers would then compress what is stored plain. */
    if (s3_attempt_is_transcoded(request))
        return request->accepts_gzip = true;
    if (request->attempt.aborted)
        return false;
    s3_xml_free(TAKE(request->xml));
    curl_easy_getinfo(request->attempt.easy, CURLINFO_RESPONSE_CODE, &request->status);
    note_server(request);
    /* A server that refuses an upload may hang up before it has all been sent. */
    if (code == CURLE_OK || request->status >= 300)
        request->result = judge_answer(request);
    else if (request->range.size > 0 && request->received == request->range.size)
        request->result = 0;
    else
        request->result = fail_in_transport(request, code);
    if (request->result == 0) {
        take_object(request);
        return false;
    }
    if (correct(request))
        return true;
    bool damaged_on_its_way = request->result == -EAGAIN && request->body.bytes;
    bool again = (request->result == TRANSIENT || damaged_on_its_way) && schedule_retry(request);
    request->owes_look = again && request->looks_first;
    return again;
}
