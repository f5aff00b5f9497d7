/* Tells the user what a program only sees as an errno or a missing name, each thing once. */
#include "s3/store/internal.h"

#include "base/audit.h"
#include "base/clock.h"
#include "base/log.h"

#include <string.h>

static bool is_news(struct s3_store *store, const char *text)
{
    if (store->reported_count == S3_STORE_MAX_REPORTS)
        return false;
    uint64_t hash = hash_bytes(text, strlen(text), 0);
    for (size_t i = 0; i < store->reported_count; i++)
        if (store->reported[i] == hash)
            return false;
    store->reported[store->reported_count++] = hash;
    if (store->reported_count == S3_STORE_MAX_REPORTS)
        log_note("%s: after the next message, no more are shown", store->settings.name);
    return true;
}

int s3_report_failure(struct s3_store *store, const struct error *error)
{
    if (is_news(store, error->message))
        log_note("%s: %s", store->settings.name, error->message);
    switch (-error->number) {
    case EACCES:
    case EDQUOT:
    case EMFILE:
    case ENOMEM:
    case ENOSPC:
    case EFBIG:
        return error->number;
    case EHOSTUNREACH:
        store->unreachable_at = clock_ns();
        return -EIO;
    default:
        return -EIO;
    }
}

bool s3_report_is_outage(const struct s3_store *store)
{
    return s3_lookup_is_fresh(store->unreachable_at);
}

int s3_report_replaced(struct s3_store *store, const struct s3_node *file)
{
    struct error error;
    error_set(&error, -EIO, "another writer replaced or deleted \"%s\" while it was open",
              file->name);
    return s3_report_failure(store, &error);
}

void s3_report_left_out(struct s3_store *store, const char *key, const char *why)
{
    if (!is_news(store, key))
        return;
    log_note("%s: left out the key \"%s\": %s", store->settings.name, key, why);
    struct refusal refusal = {.rule = why, .origin = "built in"};
    audit_write(store->settings.audit, store->settings.name, "list", key, &refusal);
}
