/* One attempt at a request: signed, handed to libcurl, and its bytes moved. */
#include "s3/request.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "s3/md5.h"
#include "s3/reply.h"
#include "s3/signer.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* Fewer system calls for large transfers. */
#define LARGE_BUFFER (512 * KIB)

enum { CONNECT_MS = 10 * 1000 };

const char *s3_attempt_header(const struct s3_request *request, const char *name)
{
    struct curl_header *header;
    if (curl_easy_header(request->attempt.easy, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return NULL;
    return header->value;
}

bool s3_attempt_is_transcoded(const struct s3_request *request)
{
    if (request->accepts_gzip || (request->range.size == 0 && !text_equal(request->method, "HEAD")))
        return false;
    if (text_starts_with(s3_attempt_header(request, "etag") ?: "", "W/"))
        return true;
    return text_equal(s3_attempt_header(request, "x-goog-stored-content-encoding") ?: "", "gzip") &&
           !s3_attempt_header(request, "content-encoding");
}

static size_t give_body(char *buffer, size_t one, size_t room, void *context)
{
    (void)one;
    struct s3_request *request = context;
    const struct s3_body *body = &request->body;
    struct s3_attempt *attempt = &request->attempt;
    size_t size = MIN(room, body->size - attempt->sent);
    ssize_t count = (ssize_t)size;
    if (body->bytes)
        memcpy(buffer, (const char *)body->bytes + attempt->sent, size);
    else if (size > 0)
        count = io_pread_full(body->fd, buffer, size, (off_t)(body->offset + attempt->sent));
    if (count != (ssize_t)size) {
        s3_request_fail(request, count < 0 ? -EIO : -EAGAIN, "%s",
                        count < 0 ? strerror((int)-count) : "the file changed meanwhile");
        attempt->aborted = true;
        return CURL_READFUNC_ABORT;
    }
    attempt->sent += size;
    attempt->moved_ms = clock_ms();
    return size;
}

/* On a slow link, one buffer from give_body() can take longer to leave than a stall may last. */
static int note_upload(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send;
    struct s3_attempt *attempt = context;
    if (attempt->written != (uint64_t)sent)
        attempt->moved_ms = clock_ms();
    attempt->written = (uint64_t)sent;
    return 0;
}

/* libcurl starts again by itself if a reused connection turns out to be closed. */
static int rewind_body(void *context, curl_off_t offset, int origin)
{
    struct s3_request *request = context;
    if (origin != SEEK_SET || offset < 0 || (uint64_t)offset > request->body.size)
        return CURL_SEEKFUNC_FAIL;
    request->attempt.sent = (uint64_t)offset;
    return CURL_SEEKFUNC_OK;
}

/* The reply's own headers must show that it has the version and the bytes that we want. */
static int check_range(struct s3_request *request, long status)
{
    const struct s3_range *range = &request->range;
    char etag[S3_ETAG_SIZE];
    if (s3_attempt_is_transcoded(request))
        return s3_request_fail(request, -EIO, "the server has unpacked it");
    if (s3_parse_etag(s3_attempt_header(request, "etag"), etag) < 0)
        return s3_request_fail(request, -EIO, "the server's reply has no usable ETag");
    if (!text_equal(etag, range->etag))
        return s3_request_fail(request, -ESTALE, "another writer has replaced it");
    uint64_t first = 0, last = 0;
    if (status == 206) {
        (void)s3_parse_content_range(s3_attempt_header(request, "content-range"), &first, &last);
    } else {
        curl_off_t length = 0;
        curl_easy_getinfo(request->attempt.easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
        /* Without a length, too many or too few bytes still show. */
        last = (length < 0 ? range->size : (uint64_t)length) - 1;
    }
    if (first != range->offset + request->received || last != range->offset + range->size - 1)
        return s3_request_fail(request, -EIO, "the server sent other bytes than were asked for");
    request->attempt.range_checked = true;
    return 0;
}

static int take_range(struct s3_request *request, long status, const char *bytes, size_t size)
{
    const struct s3_range *range = &request->range;
    int result = request->attempt.range_checked ? 0 : check_range(request, status);
    if (result < 0)
        return result;
    if (size > range->size - request->received)
        return s3_request_fail(request, -EIO, "the server sent more bytes than were asked for");
    if (range->bytes)
        memcpy((char *)range->bytes + request->received, bytes, size);
    else
        result =
            range->sink.write(range->sink.context, bytes, size, range->offset + request->received);
    if (result < 0)
        return s3_request_fail(request, result, "%s", strerror(-result));
    request->received += size;
    if (range->progress)
        range->progress(range->context, request->received);
    return 0;
}

static int take_reply(struct s3_request *request, const char *bytes, size_t size)
{
    __auto_type reply = &request->attempt.reply;
    if (reply->count + size > S3_XML_MAX_SIZE)
        return s3_request_fail(request, -EIO, "the server's reply is larger than %s",
                               units_size(S3_XML_MAX_SIZE).text);
    if (array_reserve(&reply->items, &reply->capacity, reply->count + size + 1, 1) < 0)
        return s3_request_fail(request, -ENOMEM, "out of memory");
    memcpy(reply->items + reply->count, bytes, size);
    reply->count += size;
    return 0;
}

static size_t take_body(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct s3_request *request = context;
    long status = 0;
    curl_easy_getinfo(request->attempt.easy, CURLINFO_RESPONSE_CODE, &status);
    bool is_data = request->range.size > 0 && (status == 200 || status == 206);
    int result =
        is_data ? take_range(request, status, bytes, size) : take_reply(request, bytes, size);
    request->attempt.moved_ms = clock_ms();
    request->attempt.aborted = result < 0;
    return result < 0 ? 0 : size;
}

static int add_md5(struct s3_request *request, struct strings *lines)
{
    const struct s3_body *body = &request->body;
    char base64[S3_MD5_BASE64_SIZE];
    /* If the file cannot be read, sending it says why. */
    request->attempt.has_md5 = true;
    if (s3_content_md5(body->bytes, body->fd, body->offset, body->size, base64) < 0)
        return 0;
    return strings_add_format(lines, "content-md5:%s", base64);
}

static int list_headers(struct s3_request *request, const char *host, struct strings *lines)
{
    const struct s3_range *range = &request->range;
    if (strings_add_all(lines, (const char *const *)request->headers.items) < 0 ||
        strings_add_format(lines, "host:%s", host) < 0)
        return -ENOMEM;
    if (request->client->wants_md5 && text_equal(request->method, "PUT") && !request->root)
        return add_md5(request, lines);
    if (range->size == 0)
        return 0;
    return strings_add_format(lines, "range:bytes=%" PRIu64 "-%" PRIu64,
                              range->offset + request->received, range->offset + range->size - 1);
}

static int add_header(struct s3_attempt *attempt, const char *line)
{
    struct curl_slist *longer = curl_slist_append(attempt->headers, line);
    attempt->headers = longer ?: attempt->headers;
    return longer ? 0 : -ENOMEM;
}

static int set_headers(struct s3_request *request, struct strings *lines)
{
    ARRAY_FOR_EACH (line, lines) {
        char *colon = strchrnul(*line, ':');
        if (*colon && !colon[1])
            *colon = ';'; /* libcurl's way to send an empty value */
        if (add_header(&request->attempt, *line) < 0)
            return -ENOMEM;
    }
    /* Not signed, as Google's front end changes it. */
    if (request->accepts_gzip && add_header(&request->attempt, "accept-encoding:gzip") < 0)
        return -ENOMEM;
    /* Without Expect, each upload saves a round trip. */
    return add_header(&request->attempt, "Expect:");
}

/* Fills attempt->headers, and gives the URL; NULL if there is no memory. */
static char *sign(struct s3_request *request)
{
    const struct s3_client *client = request->client;
    struct s3_attempt *attempt = &request->attempt;
    struct s3_body *body = &request->body;
    CLEANUP(s3_address_clear) struct s3_address address = {0};
    AUTO_FREE char *key = s3_encode(request->key ?: "", true);
    AUTO_FREE char *query = s3_join_query(&request->query);
    if (!key || !query ||
        s3_settings_address(client->settings, client->bucket, attempt->region, &address) < 0 ||
        (!*body->sha256 && sha256_bytes(body->bytes, body->size, body->sha256) < 0))
        return NULL;
    AUTO_FREE char *path =
        text_format("%s%s%s", address.path, request->key || !*address.path ? "/" : "", key);
    struct s3_signing signing = {
        request->method, path, query, body->sha256, attempt->region, time(NULL) + attempt->skew};
    AUTO_STRINGS struct strings lines = {0};
    if (!path || list_headers(request, address.host, &lines) < 0 ||
        s3_sign(&signing, &client->settings->credentials.keys, &lines) < 0 ||
        set_headers(request, &lines) < 0)
        return NULL;
    return text_format("%s://%s%s%s%s", address.scheme, address.host, path, *query ? "?" : "",
                       query);
}

char *s3_presign(struct s3_client *client, const char *key, uint64_t *seconds)
{
    const struct s3_keys *keys = &client->settings->credentials.keys;
    CLEANUP(s3_address_clear) struct s3_address address = {0};
    AUTO_FREE char *encoded = s3_encode(key, true);
    if (!encoded || s3_settings_address(client->settings, client->bucket, client->region, &address))
        return NULL;
    AUTO_FREE char *path = text_format("%s/%s", address.path, encoded);
    struct s3_signing signing = {"GET", path, .region = client->region,
                                 .now = s3_client_time(client)};
    if (keys->expires > signing.now)
        *seconds = MIN(*seconds, (uint64_t)(keys->expires - signing.now));
    AUTO_FREE char *query =
        path && keys->id ? s3_sign_link(signing, keys, address.host, *seconds) : NULL;
    if (!path || (keys->id && !query))
        return NULL;
    return text_format("%s://%s%s%s%s", address.scheme, address.host, path, query ? "?" : "",
                       query ?: "");
}

bool s3_set_connection(CURL *easy, const struct s3_settings *settings)
{
    /* With a file alone, libcurl parses the certificates once rather than for each connection. */
    const char *bundle = settings->ca_bundle ?: curl_version_info(CURLVERSION_NOW)->cainfo;
    if (bundle && !(SET(CAINFO, bundle) && SET(CAPATH, NULL)))
        return false;
    /* S3's speed comes from many connections, which HTTP/2 would merge into one. */
    return SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(NOSIGNAL, 1L) &&
           SET(PATH_AS_IS, 1L) && SET(SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
           SET(CONNECTTIMEOUT_MS, (long)MIN(CONNECT_MS, settings->stall_ms)) &&
           SET(TCP_KEEPALIVE, 1L) && SET(USERAGENT, "cordon/" CORDON_VERSION);
}

/* If a reused connection closes with no answer, libcurl would send the request again by itself. */
// NOLINTNEXTLINE(readability-non-const-parameter): libcurl's signature
static int send_once(void *context, char *peer, char *local, int peer_port, int local_port)
{
    (void)peer, (void)local, (void)peer_port, (void)local_port;
    struct s3_attempt *attempt = context;
    return attempt->sendings++ == 0 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static bool set_transfer(CURL *easy, struct s3_request *request)
{
    if (request->looks_first &&
        !(SET(PREREQFUNCTION, send_once) && SET(PREREQDATA, &request->attempt)))
        return false;
    if (!SET(PRIVATE, request) || !SET(ERRORBUFFER, request->attempt.problem) ||
        !SET(HTTPHEADER, request->attempt.headers) || !SET(CUSTOMREQUEST, request->method) ||
        !SET(WRITEFUNCTION, take_body) || !SET(WRITEDATA, request) ||
        (request->range.size >= LARGE_BUFFER && !SET(BUFFERSIZE, (long)LARGE_BUFFER)) ||
        (request->body.size >= LARGE_BUFFER && !SET(UPLOAD_BUFFERSIZE, (long)LARGE_BUFFER)))
        return false;
    if (text_equal(request->method, "HEAD"))
        return SET(NOBODY, 1L);
    if (!text_equal(request->method, "PUT") && !text_equal(request->method, "POST"))
        return true;
    return SET(UPLOAD, 1L) && SET(INFILESIZE_LARGE, (curl_off_t)request->body.size) &&
           SET(READFUNCTION, give_body) && SET(READDATA, request) &&
           SET(SEEKFUNCTION, rewind_body) && SET(SEEKDATA, request) && SET(NOPROGRESS, 0L) &&
           SET(XFERINFOFUNCTION, note_upload) && SET(XFERINFODATA, &request->attempt);
}

int s3_attempt_begin(struct s3_request *request)
{
    struct s3_client *client = request->client;
    request->result = s3_credentials_refresh(&client->settings->credentials, &request->error);
    if (request->result < 0)
        return request->result;
    CURL *easy = curl_easy_init();
    request->attempt = (struct s3_attempt){.easy = easy,
                                           .skew = client->skew,
                                           .moved_ms = clock_ms(),
                                           .resumed_at = request->received};
    stpcpy(request->attempt.region, client->region);
    AUTO_FREE char *url = sign(request);
    if (easy && url && SET(URL, url) && s3_set_connection(easy, client->settings) &&
        set_transfer(easy, request))
        return 0;
    return s3_request_fail(request, -ENOMEM, "cannot set up the request");
}

void s3_attempt_end(struct s3_request *request)
{
    curl_easy_cleanup(request->attempt.easy);
    curl_slist_free_all(request->attempt.headers);
    free(request->attempt.reply.items);
    request->attempt = (struct s3_attempt){0};
}
