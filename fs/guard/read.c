/* Operations that change nothing. They take no path lock, since no rename changes a verdict. */
#include "fs/guard/internal.h"

#include <string.h>

bool guard_can_deny(const struct guard *guard)
{
    return ruling_can_deny(guard->policy);
}

static int describe(struct guard *guard, const struct subject *subject, struct guard_stat *out)
{
    struct versions *versions = guard->versions;
    *out = (struct guard_stat){subject->file, subject->verdict};
    if (!versions || S_ISDIR(subject->file.st.st_mode))
        return 0;
    /* Git's index decides what a .env file shows. */
    out->uncached = subject->ruling.env || versions_is_volatile(versions, subject->path);
    return subject->has_stand_in ? versions_env_stat(versions, &subject->file, &out->file) : 0;
}

int guard_stat(struct guard *guard, const struct path *path, struct guard_stat *out,
               struct denial *denial)
{
    AUTO_REQUEST struct request request = request_begin_reading(guard, "lookup", denial);
    struct subject subject;
    int result = judge_existing(&request, path, &subject);
    if (result == 0)
        result = request_require(&request, &subject, VERDICT_DENY);
    if (result == 0)
        result = describe(guard, &subject, out);
    return result;
}

int guard_peek_hidden(struct guard *guard, const struct path *path, struct guard_stat *out)
{
    AUTO_REQUEST struct request request = request_begin_reading(guard, "lookup", NULL);
    struct subject subject;
    int result = judge_existing(&request, path, &subject);
    if (result == 0)
        result = describe(guard, &subject, out);
    return result;
}

int guard_peek(struct guard *guard, const struct path *path, struct guard_stat *out)
{
    int result = guard_peek_hidden(guard, path, out);
    return result == 0 && out->verdict == VERDICT_HIDE ? -ENOENT : result;
}

struct listing {
    struct guard *guard;
    store_visitor *visit;
    void *context;
    struct path path;
};

static int visit_unless_hidden(void *context, const struct store_entry *entry)
{
    struct listing *listing = context;
    if (path_push(&listing->path, entry->name) < 0)
        return 0; /* no rule can judge it, and no request can name it */
    bool hidden = judge_listed_path(listing->guard, &listing->path, S_ISDIR(entry->type)).verdict ==
                  VERDICT_HIDE;
    path_pop(&listing->path);
    return hidden ? 0 : listing->visit(listing->context, entry);
}

int guard_list(struct guard *guard, const struct path *path, store_visitor *visit, void *context,
               struct denial *denial)
{
    AUTO_REQUEST struct request request = request_begin_reading(guard, "list", denial);
    struct ruling ruling = judge_path(guard, path, true);
    if (ruling.verdict == VERDICT_HIDE)
        return request_refuse(&request, path, ruling.why, -ENOENT);
    struct store *store = guard->store;
    if (!ruling_can_hide(guard->policy))
        return store->ops->list(store, path, visit, context);

    struct listing listing = {.guard = guard, .visit = visit, .context = context};
    path_copy(&listing.path, path);
    return store->ops->list(store, path, visit_unless_hidden, &listing);
}

int guard_read_link(struct guard *guard, const struct path *path, char target[PATH_MAX])
{
    AUTO_REQUEST struct request request = request_begin_reading(guard, "readlink", NULL);
    struct ruling ruling = judge_path(guard, path, false);
    if (ruling.verdict >= VERDICT_DENY)
        return request_refuse(&request, path, ruling.why,
                              ruling.verdict == VERDICT_HIDE ? -ENOENT : -EACCES);

    char found[PATH_MAX];
    int result = guard->store->ops->read_link(guard->store, path, found);
    if (result < 0)
        return result;
    /* Tools do without a .env that leads nowhere, and crash on one that they may not read. */
    if (!links_may_follow(guard, path, found))
        return links_refuse(&request, path, found,
                            guard->versions && ruling.env ? -ENOENT : -EACCES);
    links_from_store(guard, found);
    memcpy(target, found, strlen(found) + 1);
    return result;
}

/* 1 if the file is the sandbox's own, 0 if it is readable anyway. */
static int check_readable(struct guard *guard, const struct path *path, struct store_file *file,
                          struct denial *denial)
{
    AUTO_REQUEST struct request request = request_begin_reading(guard, "read", denial);
    struct subject subject;
    int result = judge_named(&request, path, false, file, &subject);
    if (result == 0)
        result = request_require(&request, &subject, VERDICT_DENY_WRITE);
    return result < 0 ? result : subject.is_own;
}

/* To the caller, an own file that the host changes loses its name to a denied one. */
static int check_nameless(struct guard *guard, struct store_file *file)
{
    AUTO_REQUEST struct request request = request_begin_reading(guard, "read", NULL);
    struct subject subject;
    return judge_nameless(&request, file, &subject);
}

ssize_t guard_read(struct guard *guard, const struct path *path, struct store_file *file,
                   void *bytes, size_t size, off_t offset, struct denial *denial)
{
    if (guard->versions && versions_is_generated(file))
        return guard->store->ops->read(guard->store, file, bytes, size, offset);
    int is_own = path ? check_readable(guard, path, file, denial) : 0;
    if (is_own < 0)
        return is_own;
    ssize_t count = guard->store->ops->read(guard->store, file, bytes, size, offset);
    /* The host may have put its secrets there meanwhile. */
    int result = !path    ? check_nameless(guard, file)
                 : is_own ? check_readable(guard, path, file, denial)
                          : 0;
    return result < 0 ? result : count;
}

/* An own file is judged again after each read, so its bytes have to be copied first. */
int guard_lend_for_reading(struct guard *guard, const struct path *path, struct store_file *file)
{
    struct store *store = guard->store;
    if (!path || !store->ops->descriptor || (guard->versions && versions_is_generated(file)))
        return -ENOTSUP;
    int is_own = check_readable(guard, path, file, NULL);
    if (is_own != 0)
        return is_own < 0 ? is_own : -ENOTSUP;
    return store->ops->descriptor(store, file);
}
