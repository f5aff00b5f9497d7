#include "s3/request.h"

#include "base/text.h"
#include "s3/reply.h"
#include "s3/signer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void s3_request_query(struct s3_request *request, const char *name, const char *value)
{
    if (s3_add_pair(&request->query, name, value) < 0)
        request->result = error_no_memory(&request->error);
}

void s3_request_header(struct s3_request *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line;
    int length = vasprintf(&line, format, arguments);
    va_end(arguments);
    AUTO_FREE char *owned = length < 0 ? NULL : line;
    if (!owned || strings_add(&request->headers, owned) < 0)
        request->result = error_no_memory(&request->error);
    else if (strpbrk(owned, "\r\n"))
        request->result = error_set(&request->error, -EINVAL, "a header holds a line break");
}

bool s3_request_drop_header(struct s3_request *request, const char *name)
{
    struct strings *headers = &request->headers;
    ARRAY_FOR_EACH (line, headers) {
        if (text_starts_with(*line, name) && (*line)[strlen(name)] == ':') {
            free(*line);
            *line = headers->items[--headers->count];
            headers->items[headers->count] = NULL;
            return true;
        }
    }
    return false;
}

static const char *code_of(int number)
{
    switch (-number) {
    case ENOENT:
        return "not_found";
    case ENXIO:
        return "s3_no_bucket";
    case ESTALE:
        return "conflict";
    case EACCES:
        return "s3_denied";
    case ENODATA:
        return "s3_archived";
    case EHOSTUNREACH:
        return "s3_unreachable";
    default:
        return "failed";
    }
}

int s3_request_fail(struct s3_request *request, int number, const char *format, ...)
{
    char cause[sizeof request->error.message / 2];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    request->result =
        error_coded(&request->error, number, code_of(number), "cannot %s s3://%s/%s: %s",
                    request->verb, request->client->bucket, request->key ?: request->about, cause);
    return number;
}

static void leave_batch(struct s3_request *request)
{
    s3_batch_done(request->context, request->result, &request->error);
}

int s3_request_run(struct s3_client *client, struct s3_request *request, struct error *error)
{
    struct s3_batch batch = S3_BATCH_INIT;
    if (!request->owes_look)
        request->failures = 0;
    request->owes_look = false;
    request->done = leave_batch;
    request->context = &batch;
    s3_batch_add(&batch);
    s3_client_submit(client, request);
    int result = s3_batch_wait(&batch, 0, error);
    request->context = NULL;
    return result;
}

int s3_request_etag(struct s3_request *request, char out[S3_ETAG_SIZE], struct error *error)
{
    const char *text = request->root ? s3_xml_text(request->xml, "ETag") : request->object.etag;
    if (s3_parse_etag(text, out) == 0)
        return 0;
    s3_request_fail(request, -EIO, "the server's reply has no usable ETag");
    *error = request->error;
    return -EIO;
}

bool s3_request_has_code(const struct s3_request *request, const char *code)
{
    return text_equal(s3_xml_text(request->xml, "Code") ?: "", code);
}

void s3_request_clear(struct s3_request *request)
{
    strings_clear(&request->query);
    strings_clear(&request->headers);
    s3_xml_free(TAKE(request->xml));
    free(TAKE(request->metadata));
    free(TAKE(request->text));
}

void s3_batch_add(struct s3_batch *batch)
{
    LOCKED(&batch->lock);
    batch->in_flight++;
}

void s3_batch_done(void *batch, int result, const struct error *error)
{
    struct s3_batch *own = batch;
    LOCKED(&own->lock);
    if (result < 0 && own->error.number == 0)
        own->error = *error;
    own->in_flight--;
    pthread_cond_signal(&own->changed);
}

int s3_batch_wait(struct s3_batch *batch, size_t left, struct error *error)
{
    LOCKED(&batch->lock);
    while (batch->in_flight > left)
        pthread_cond_wait(&batch->changed, &batch->lock);
    if (batch->error.number < 0)
        *error = batch->error;
    return batch->error.number;
}
