/* The client's thread, which drives every request through libcurl's multi interface. */
#include "s3/request.h"

#include "base/clock.h"
#include "s3/parallel.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define BULK_SIZE MIB

enum {
    MAX_ACTIVE = 64,  /* connections */
    MAX_BULK = 12,    /* more large uploads than this only slow each other, and every read */
    SLOW_FACTOR = 10, /* how much longer a slow request may be silent */
    IDLE_MS = 3600 * 1000,
};

static bool is_bulk(const struct s3_request *request)
{
    return request->body.size >= BULK_SIZE;
}

static uint64_t stall_deadline(const struct s3_request *request)
{
    uint64_t allowed = request->client->settings->stall_ms * (request->slow ? SLOW_FACTOR : 1);
    return request->attempt.moved_ms + allowed;
}

/* Ends an active request's attempt. */
static void conclude(struct s3_client *client, struct s3_request *request, bool again)
{
    curl_multi_remove_handle(client->multi, request->attempt.easy);
    s3_attempt_end(request);
    pthread_mutex_lock(&client->lock);
    TAILQ_REMOVE(&client->active, request, link);
    if (again) {
        request->result = 0;
        TAILQ_INSERT_HEAD(&client->waiting, request, link);
    }
    pthread_mutex_unlock(&client->lock);
    if (!again)
        request->done(request);
}

static bool is_cancelled(const struct s3_request *request)
{
    return request->cancelled || request->client->cancelled;
}

/* Makes the next waiting request active, if one may start. Lowers *wake_ms to when another may. */
static struct s3_request *admit(struct s3_client *client, uint64_t *wake_ms)
{
    LOCKED(&client->lock);
    size_t active = 0, bulk = 0;
    struct s3_request *request;
    TAILQ_FOREACH(request, &client->active, link)
    {
        active++;
        bulk += is_bulk(request);
    }
    uint64_t now = clock_ms();
    TAILQ_FOREACH(request, &client->waiting, link)
    {
        bool has_room = active < MAX_ACTIVE && (bulk < MAX_BULK || !is_bulk(request));
        if (is_cancelled(request) || (has_room && request->due_ms <= now))
            break;
        if (has_room)
            *wake_ms = MIN(*wake_ms, request->due_ms);
    }
    if (!request)
        return NULL;
    if (is_cancelled(request))
        s3_request_fail(request, -ECANCELED, "it was cancelled");
    TAILQ_REMOVE(&client->waiting, request, link);
    TAILQ_INSERT_TAIL(&client->active, request, link);
    return request;
}

static void start_waiting(struct s3_client *client, uint64_t *wake_ms)
{
    for (struct s3_request *request; (request = admit(client, wake_ms));) {
        if (request->result == 0 && !request->owes_look && s3_attempt_begin(request) == 0 &&
            curl_multi_add_handle(client->multi, request->attempt.easy) != CURLM_OK)
            s3_request_fail(request, -ENOMEM, "out of memory");
        if (request->result < 0 || request->owes_look)
            conclude(client, request, false);
    }
}

/* An active request that is cancelled or has stalled. Lowers *wake_ms to when another may stall. */
static struct s3_request *find_overdue(struct s3_client *client, uint64_t *wake_ms)
{
    LOCKED(&client->lock);
    uint64_t now = clock_ms();
    struct s3_request *request;
    TAILQ_FOREACH(request, &client->active, link)
    {
        if (is_cancelled(request)) {
            s3_request_fail(request, -ECANCELED, "it was cancelled");
            request->attempt.aborted = true;
        }
        if (request->attempt.aborted || stall_deadline(request) <= now)
            return request;
        *wake_ms = MIN(*wake_ms, stall_deadline(request));
    }
    return NULL;
}

/* Returns whether any attempt ended. */
static bool collect(struct s3_client *client, uint64_t *wake_ms)
{
    bool any = false;
    int left;
    for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &left)); any = true) {
        void *request;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
        conclude(client, request, s3_outcome_judge(request, message->data.result));
    }
    for (struct s3_request *request; (request = find_overdue(client, wake_ms)); any = true) {
        (void)snprintf(request->attempt.problem, sizeof request->attempt.problem,
                       "it stalled for %s",
                       units_duration(stall_deadline(request) - request->attempt.moved_ms).text);
        conclude(client, request, s3_outcome_judge(request, CURLE_OPERATION_TIMEDOUT));
    }
    return any;
}

static bool is_finished(struct s3_client *client)
{
    LOCKED(&client->lock);
    return client->stopping && TAILQ_EMPTY(&client->waiting) && TAILQ_EMPTY(&client->active);
}

/* If libcurl itself fails, its transfers stop moving, and so end as stalled. */
static void *drive(void *context)
{
    struct s3_client *client = context;
    while (!is_finished(client)) {
        uint64_t wake_ms = clock_ms() + IDLE_MS;
        int running;
        start_waiting(client, &wake_ms);
        curl_multi_perform(client->multi, &running);
        if (collect(client, &wake_ms) || is_finished(client))
            continue;
        uint64_t now = clock_ms();
        curl_multi_poll(client->multi, NULL, 0, (int)(MAX(wake_ms, now) - now), NULL);
    }
    return NULL;
}

void s3_client_submit(struct s3_client *client, struct s3_request *request)
{
    request->client = client;
    LOCKED(&client->lock);
    TAILQ_INSERT_TAIL(&client->waiting, request, link);
    curl_multi_wakeup(client->multi);
}

void s3_read_cancel(struct s3_client *client, const void *context)
{
    LOCKED(&client->lock);
    struct s3_requests *lists[] = {&client->waiting, &client->active};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct s3_request *request;
        TAILQ_FOREACH(request, lists[i], link)
        request->cancelled |= request->range.context == context;
    }
    curl_multi_wakeup(client->multi);
}

int s3_client_new(struct s3_settings *settings, const char *bucket, struct s3_client **out,
                  struct error *error)
{
    AUTO_FREE struct s3_client *client = malloc(sizeof *client);
    if (!client || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_no_memory(error);
    *client = (struct s3_client){
        .settings = settings, .multi = curl_multi_init(), .lock = PTHREAD_MUTEX_INITIALIZER};
    (void)snprintf(client->bucket, sizeof client->bucket, "%s", bucket);
    stpcpy(client->region, settings->region);
    TAILQ_INIT(&client->waiting);
    TAILQ_INIT(&client->active);
    int result = -ENOMEM;
    if (client->multi &&
        curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)MAX_ACTIVE) == CURLM_OK)
        result = s3_thread_start(&client->thread, drive, client);
    if (result < 0) {
        curl_multi_cleanup(client->multi);
        return error_system(error, result, "cannot start the S3 client");
    }
    *out = TAKE(client);
    return 0;
}

void s3_client_cancel(struct s3_client *client)
{
    LOCKED(&client->lock);
    client->cancelled = true;
    curl_multi_wakeup(client->multi);
}

static void stop(struct s3_client *client)
{
    LOCKED(&client->lock);
    client->stopping = client->cancelled = true;
    curl_multi_wakeup(client->multi);
}

void s3_client_free(struct s3_client *client)
{
    stop(client);
    pthread_join(client->thread, NULL);
    curl_multi_cleanup(client->multi);
    free(client);
}

const char *s3_client_bucket(const struct s3_client *client)
{
    return client->bucket;
}

char *s3_client_origin(struct s3_client *client)
{
    LOCKED(&client->lock);
    return s3_settings_origin(client->settings, client->region);
}

time_t s3_client_time(struct s3_client *client)
{
    LOCKED(&client->lock);
    return time(NULL) + client->skew;
}

void s3_client_repeat_notes(struct s3_client *client)
{
    client->noted_races = false;
}
