/* Requests that change an object. Providers differ most here, in how they take a condition, so the
 * client learns that from their answers. */
#include "base/log.h"
#include "base/text.h"
#include "s3/request.h"

enum { NOT_IMPLEMENTED = 501 };

int s3_conflict(const struct s3_client *client, const char *key, int number, struct error *error)
{
    return error_coded(error, number, "conflict", "another writer has changed s3://%s/%s",
                       client->bucket, key);
}

int s3_check_condition(struct s3_client *client, const char *key, const char *condition,
                       struct error *error)
{
    struct s3_object object = {.etag = S3_ABSENT};
    int result = condition ? s3_head(client, key, &object, error) : 0;
    if (result < 0 && result != -ENOENT)
        return result;
    if (!condition || text_equal(object.etag, condition))
        return 0;
    return s3_conflict(client, key, result < 0 ? -ENOENT : -ESTALE, error);
}

static void set_condition(struct s3_request *request, enum s3_write_kind kind,
                          const char *condition, enum s3_condition_style style)
{
    /* The second is R2's spelling, for a copy. */
    const char *const names[][2] = {
        {"if-match", "if-none-match"},
        {"cf-copy-destination-if-match", "cf-copy-destination-if-none-match"}};
    const char *quote = style == S3_CONDITION_BARE ? "" : "\"";
    for (size_t i = 0; i < (kind == S3_WRITE_COPY ? 2 : 1); i++) {
        const char *name = names[i][!*condition];
        s3_request_drop_header(request, name);
        if (style != S3_CONDITION_NONE && *condition)
            s3_request_header(request, "%s:%s%s%s", name, quote, condition, quote);
        else if (style != S3_CONDITION_NONE)
            s3_request_header(request, "%s:*", name);
    }
}

/* Credentials that may write an object need not be allowed to tag it. A copy takes its source's
 * tags unless it is told otherwise, which needs the permission too. */
static int run_with_or_without_tags(struct s3_client *client, struct s3_request *request,
                                    enum s3_write_kind kind, struct error *error)
{
    int result = s3_request_run(client, request, error);
    if (result != -EACCES || !s3_request_has_code(request, "AccessDenied") ||
        (!s3_request_drop_header(request, S3_TAGS) && kind != S3_WRITE_COPY))
        return result;
    request->result = 0;
    if (kind == S3_WRITE_COPY) {
        s3_request_drop_header(request, S3_TAGS "-directive");
        s3_request_header(request, S3_TAGS "-directive:REPLACE");
    }
    result = s3_request_run(client, request, error);
    if (result == 0)
        log_note("s3://%s/%s has lost its tags, as the credentials may not copy them",
                 client->bucket, request->key);
    return result;
}

/* Many servers ignore a condition on a copy or a deletion, so those always look first. Each attempt
 * needs a look of its own, as another writer may have come since the last. */
static int look_first(struct s3_client *client, struct s3_request *request, enum s3_write_kind kind,
                      const char *condition, enum s3_condition_style style, struct error *error)
{
    bool always = kind == S3_WRITE_COPY || kind == S3_WRITE_DELETE;
    request->looks_first = always || style == S3_CONDITION_NONE;
    if (!request->looks_first)
        return 0;
    if (!always && !atomic_exchange(&client->noted_races, true))
        log_note("the server of s3://%s has no conditional writes, so cordon looks before it "
                 "writes; a race with another writer at that moment is possible",
                 client->bucket);
    return s3_check_condition(client, request->key, condition, error);
}

static bool is_unimplemented(const struct s3_request *request)
{
    return request->status == NOT_IMPLEMENTED || s3_request_has_code(request, "NotImplemented");
}

int s3_write(struct s3_client *client, struct s3_request *request, enum s3_write_kind kind,
             const char *condition, struct error *error)
{
    if (!condition)
        return run_with_or_without_tags(client, request, kind, error);
    /* Any answer shows whether the server is one that ignores conditions. */
    if (!client->answered &&
        s3_head(client, request->key, &(struct s3_object){0}, error) == -EHOSTUNREACH)
        return -EHOSTUNREACH;
    for (enum s3_condition_style style = client->conditions[kind];; request->result = 0) {
        set_condition(request, kind, condition, style);
        int result = look_first(client, request, kind, condition, style, error);
        if (result < 0)
            return result;
        result = run_with_or_without_tags(client, request, kind, error);
        if (result == 0 && request->owes_look)
            continue;
        if (result == 0 && *condition && style != S3_CONDITION_NONE)
            client->conditions[kind] = style == S3_CONDITION_BARE ? style : S3_CONDITION_QUOTED;
        if (result < 0 && style != S3_CONDITION_NONE && is_unimplemented(request))
            client->conditions[kind] = style = S3_CONDITION_NONE;
        else if (result == -ESTALE && *condition && style == S3_CONDITION_UNKNOWN)
            style = S3_CONDITION_BARE;
        else
            return result;
    }
}
