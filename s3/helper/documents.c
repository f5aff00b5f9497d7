/* The job behind s3/remote/documents.h. Each request gets a thread. */
#include "s3/remote/documents.h"
#include "base/json.h"
#include "base/text.h"
#include "s3/helper/job.h"
#include "s3/parallel.h"
#include "s3/request.h"

#include <string.h>

struct task {
    const struct job *job;
    json_t *request;
    int answers;
};

static int send_document(const struct task *task, const char *key, const char *etag,
                         const char *text, struct error *error)
{
    const char *name = key + strlen(task->job->request.url.key);
    AUTO_JSON json_t *document = json_pack("{so ss so*}", "name", json_lossy_text(name), "etag",
                                           etag, "text", text ? json_lossy_text(text) : NULL);
    int result = channel_send_json(task->answers, REPLY_DOCUMENT, document, NULL, 0);
    return result < 0 ? error_system(error, result, "cannot answer") : 0;
}

static int read_document(const struct task *task, const char *key, struct error *error)
{
    AUTO_REQUEST struct s3_request request = {
        .method = "GET", .verb = "read", .key = key, .wants_text = true};
    char etag[S3_ETAG_SIZE];
    if (s3_request_run(task->job->session.client, &request, error) < 0 ||
        s3_request_etag(&request, etag, error) < 0)
        return error->number;
    return request.text ? send_document(task, key, etag, request.text, error)
                        : error_no_memory(error);
}

static int write_document(const struct task *task, const char *key,
                          const struct document_call *call, struct error *error)
{
    struct s3_client *client = task->job->session.client;
    AUTO_REQUEST struct s3_request request = {.method = "PUT",
                                              .verb = "write",
                                              .key = key,
                                              .body = {call->text, .size = strlen(call->text)}};
    char etag[S3_ETAG_SIZE];
    int result = s3_write(client, &request, S3_WRITE_PUT, call->condition, error);
    /* s3_write() then only looks first, which leaves a race. */
    if (call->condition && client->conditions[S3_WRITE_PUT] == S3_CONDITION_NONE)
        return error_set(error, -ENOTSUP, "the server has no conditional writes");
    if (result == -ENOENT && call->condition)
        return error->number = -ESTALE;
    return result ?: s3_request_etag(&request, etag, error) ?: send_document(task, key, etag, NULL, error);
}

static int send_entry(void *context, const struct s3_entry *entry, struct error *error)
{
    const struct task *task = context;
    return text_starts_with(entry->key, task->job->request.url.key)
               ? send_document(task, entry->key, entry->object.etag, NULL, error)
               : 0;
}

static int perform(struct task *task, struct error *error)
{
    struct document_call call = {.text = ""};
    if (json_unpack(task->request, "{ss ss s?s s?s}", "verb", &call.verb, "name", &call.name,
                    "text", &call.text, "condition", &call.condition) < 0)
        return error_set(error, -EPROTO, REMOTE_HELPER " belongs to another version of cordon");
    AUTO_FREE char *key = text_format("%s%s", task->job->request.url.key, call.name);
    if (!key)
        return error_no_memory(error);
    if (text_equal(call.verb, "write"))
        return write_document(task, key, &call, error);
    if (text_equal(call.verb, "delete"))
        return s3_delete(task->job->session.client, key, call.condition, error);
    if (text_equal(call.verb, "list"))
        return s3_list(task->job->session.client, key, false, send_entry, task, error);
    return read_document(task, key, error);
}

static void task_free(struct task *task)
{
    json_decref(task->request);
    close_fd(&task->answers);
    free(task);
}

static void *work(void *context)
{
    struct task *task = context;
    struct error error;
    (void)channel_send_result(task->answers, perform(task, &error), &error);
    task_free(task);
    return NULL;
}

/* After a failure, the caller sees its channel close. */
static void start_task(const struct job *job, struct message *message)
{
    struct task *task = malloc(sizeof *task);
    pthread_t thread;
    if (!task)
        return;
    *task = (struct task){job, message_json(message), take_fd(&message->fds[0])};
    if (s3_thread_start(&thread, work, task) < 0)
        task_free(task);
    else
        pthread_detach(thread);
}

int job_documents(struct job *job, struct error *error)
{
    struct message message = {0};
    if (job_connect(job, 0, 0, error) < 0 ||
        job_send(job, REPLY_READY, &job->reply, sizeof job->reply, error) < 0)
        return error->number;
    for (;;) {
        int result = channel_receive(job->channel, 2 * DOCUMENT_MAX_BYTES, &message);
        if (result < 0 && result != -EMSGSIZE)
            _exit(EXIT_SUCCESS); /* threads may still be using the client */
        if (message.type == REQUEST_DOCUMENT && message.fd_count == 1)
            start_task(job, &message);
    }
}
