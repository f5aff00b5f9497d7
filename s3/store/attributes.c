/* A file's time and execute bit are in its object's metadata, which takes a HEAD to read and a copy
 * to change. */
#include "s3/store/internal.h"

#include "base/text.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_PREFETCHES = 48, /* in flight; leaves connections free for what a program waits for */
    MAX_SEARCH = 4096,   /* siblings that are looked at for one round of prefetches */
};

struct s3_prefetch {
    LIST_ENTRY(s3_prefetch) link;
    struct s3_store *store;
    struct s3_node *node;
};

static void prefetch_done(void *context, const struct s3_object *object)
{
    AUTO_FREE struct s3_prefetch *prefetch = context;
    struct s3_store *store = prefetch->store;
    LOCKED(&store->lock);
    AUTO_NODE struct s3_node *node = prefetch->node;
    if (node->attributes == S3_ATTRIBUTES_COMING) {
        node->attributes = S3_ATTRIBUTES_TRIED;
        if (object && text_equal(object->etag, s3_node_condition(node)))
            s3_node_update(node, object);
    }
    LIST_REMOVE(prefetch, link);
    store->prefetch_count--;
    pthread_cond_broadcast(&store->described);
}

static void prefetch_one(struct s3_store *store, struct s3_node *node)
{
    struct s3_key key;
    s3_tree_key(&store->tree, node, &key);
    struct s3_prefetch *prefetch = malloc(sizeof *prefetch);
    if (!prefetch)
        return;
    /* The answer may come at once, and needs the store to wait for its lock. */
    *prefetch = (struct s3_prefetch){.store = store};
    if (s3_head_start(store->settings.client, key.text, prefetch_done, prefetch) < 0) {
        free(prefetch);
        return;
    }
    prefetch->node = s3_node_ref(node);
    LIST_INSERT_HEAD(&store->prefetches, prefetch, link);
    store->prefetch_count++;
    node->attributes = S3_ATTRIBUTES_COMING;
}

/* Each stat that has to wait fetches more of its siblings than the one before. So looking at one
 * file costs one request, and looking at all of them, in any order, soon uses every connection. */
static void prefetch_siblings(struct s3_store *store, struct s3_node *file)
{
    struct s3_directory *directory = file->parent->directory;
    size_t wanted = MIN(directory->stat_waits, MAX_PREFETCHES);
    directory->stat_waits++;
    struct s3_node *node = file;
    for (size_t step = 0; step < MAX_SEARCH && wanted > 0; step++) {
        node = TAILQ_NEXT(node, siblings) ?: TAILQ_FIRST(&directory->children);
        if (node == file || store->prefetch_count >= MAX_PREFETCHES)
            return;
        if (node->attributes == S3_ATTRIBUTES_LISTED) {
            prefetch_one(store, node);
            wanted--;
        }
    }
}

/* If another writer has been there, the file loses its name. */
static int ask(struct s3_store *store, struct s3_node *file)
{
    while (file->attributes == S3_ATTRIBUTES_COMING)
        pthread_cond_wait(&store->described, &store->lock);
    if (file->attributes == S3_ATTRIBUTES_KNOWN)
        return 0;
    file->attributes = S3_ATTRIBUTES_TRIED;
    struct error error;
    int result = s3_listing_check_file(store, file, &error);
    /* Credentials that may list an object need not be allowed to read it. */
    if (result == -EACCES)
        file->attributes = S3_ATTRIBUTES_KNOWN;
    return result < 0 && result != -EACCES ? s3_report_failure(store, &error) : 0;
}

int s3_attributes_lookup(struct s3_store *store, const struct path *path, struct s3_node **out)
{
    AUTO_NODE struct s3_node *node = NULL;
    int result = s3_lookup(store, path, &node);
    if (result == 0 && node->attributes != S3_ATTRIBUTES_KNOWN && !store->settings.fast_stat) {
        if (s3_report_is_outage(store))
            return -EIO;
        prefetch_siblings(store, node);
        result = ask(store, node);
        if (result == 0 && !node->parent)
            return s3_lookup(store, path, out);
    }
    if (result == 0)
        *out = TAKE(node);
    return result;
}

void s3_attributes_stop(struct s3_store *store)
{
    LOCKED(&store->lock);
    for (struct s3_prefetch *prefetch = LIST_FIRST(&store->prefetches); prefetch;
         prefetch = LIST_NEXT(prefetch, link))
        s3_read_cancel(store->settings.client, prefetch);
    while (store->prefetch_count > 0)
        pthread_cond_wait(&store->described, &store->lock);
}

int s3_attributes_headers(struct s3_store *store, const struct s3_node *file, char **out)
{
    struct s3_key key;
    s3_tree_key(&store->tree, file, &key);
    int result = s3_queue_headers(store->queue, key.text, out);
    if (result < 0 || *out)
        return result;
    struct error error;
    if (!file->created || (file->etag && !s3_report_is_outage(store)))
        result = UNLOCKED(&store->lock,
                          s3_metadata_fetch(store->settings.client, key.text, out, &error));
    if (result < 0 && result != -ENOENT)
        return s3_report_failure(store, &error);
    return *out || (*out = strdup("")) ? 0 : -ENOMEM;
}

int s3_attributes_stamp(const struct s3_node *file, int fd)
{
    return or_errno(fchmod(fd, S_IRUSR | S_IWUSR | (file->mode & S_IXUSR)))
               ?: or_errno(futimens(fd, (struct timespec[]){file->modified, file->modified}));
}

/* Objects have no owner. */
static void apply(struct s3_node *node, const struct store_change *change)
{
    if (change->fields & CHANGE_MODE)
        node->mode = (node->mode & S_IFMT) | (change->mode & ALLPERMS);
    if (!(change->fields & CHANGE_TIMES) || change->times[1].tv_nsec == UTIME_OMIT)
        return;
    node->modified = change->times[1];
    if (change->times[1].tv_nsec == UTIME_NOW)
        clock_gettime(CLOCK_REALTIME, &node->modified);
}

static bool differ_in_bucket(const struct s3_node *a, const struct s3_node *b)
{
    return ((a->mode ^ b->mode) & S_IXUSR) || a->modified.tv_sec != b->modified.tv_sec ||
           a->modified.tv_nsec != b->modified.tv_nsec;
}

/* Copies the object onto itself, with the attributes of `wanted`. */
static int rewrite_object(struct s3_store *store, struct s3_node *file,
                          const struct s3_node *wanted)
{
    AUTO_FREE char *headers = NULL;
    int result = s3_attributes_headers(store, file, &headers);
    if (result < 0)
        return result;
    struct s3_key key;
    struct s3_object old, new;
    struct error error;
    s3_tree_key(&store->tree, file, &key);
    s3_node_object(file, &old);
    struct s3_metadata metadata = {headers, wanted->modified, wanted->mode};
    result = UNLOCKED(&store->lock, s3_copy(store->settings.client, key.text, &old, key.text,
                                            old.etag, &metadata, &new, &error));
    if (result == -ESTALE) { /* the kernel looks again, and retries */
        s3_lookup_distrust(file->parent);
        return result;
    }
    return result < 0 ? s3_report_failure(store, &error) : s3_node_set_etag(file, new.etag);
}

static int change_in_bucket(struct s3_store *store, struct s3_node *file,
                            const struct s3_node *wanted, bool alone)
{
    struct s3_spool *spool = file->content ? file->content->spool : NULL;
    bool by_upload = spool && (s3_pending_has(store, file) || s3_report_is_outage(store));
    int result = by_upload ? 0 : alone ? rewrite_object(store, file, wanted) : -EAGAIN;
    if (result < 0 || !spool)
        return result;
    AUTO_CLOSE int fd = s3_spool_open(spool);
    result = fd < 0 ? fd : s3_attributes_stamp(wanted, fd);
    return result < 0 || !by_upload ? result : s3_pending_put(store, file, NULL);
}

int s3_attributes_change(struct s3_store *store, struct s3_node *node,
                         const struct store_change *change, bool alone)
{
    int result = node->parent ? ask(store, node) ?: (node->parent ? 0 : -ESTALE) : 0;
    struct s3_node wanted = {.mode = node->mode, .modified = node->modified};
    apply(&wanted, change);
    if (result == 0 && !node->directory && node->parent && differ_in_bucket(node, &wanted))
        result = change_in_bucket(store, node, &wanted, alone);
    if (result < 0)
        return result;
    s3_node_touch(node);
    node->mode = wanted.mode;
    node->modified = wanted.modified;
    return 0;
}
