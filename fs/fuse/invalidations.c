#include "fs/fuse/invalidations.h"

#include "base/clock.h"
#include "base/lock.h"
#include "fs/fuse/own_thread.h"
#include "fs/fuse/passthrough.h"

#include <string.h>

/* An invalidation can overtake the reply that it corrects, and then finds nothing to drop. So it is
 * sent again after each of these delays, unless it is known to have worked. */
static const unsigned REPEAT_MS[] = {2, 8, 32, 128, 512, 2048};

/* Returns whether to send it again. */
static bool send_invalidation(struct invalidations *invalidations,
                              const struct invalidation *invalidation, bool can_expire)
{
    struct fuse_session *session = invalidations->session;
    if (invalidation->node == NODE_ROOT && !*invalidations->root_is_known)
        return false;
    if (!invalidation->name)
        return fuse_lowlevel_notify_inval_inode(session, invalidation->node, 0, 0) == -ENOENT &&
               nodes_exists(invalidations->nodes, invalidation->node);
    size_t length = strlen(invalidation->name);
    /* A kernel too old to expire names locks the directory first, so nothing is overtaken. */
    if (!can_expire || (invalidation->drops && invalidation->sent == 0))
        (void)fuse_lowlevel_notify_inval_entry(session, invalidation->node, invalidation->name,
                                               length);
    else
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 16)
        (void)fuse_lowlevel_notify_expire_entry(session, invalidation->node, invalidation->name,
                                                length);
#else
        (void)fuse_lowlevel_notify_expire_entry(session, invalidation->node, invalidation->name,
                                                length, FUSE_LL_EXPIRE_ONLY);
#endif
    return can_expire;
}

static void clear_list(invalidation_list *list)
{
    ARRAY_FOR_EACH (invalidation, list)
        free(invalidation->name);
    free(list->items);
    *list = (invalidation_list){0};
}

/* Each list holds the invalidations that were sent a number of times, and so is in order of time.
 */
struct repeats {
    invalidation_list lists[COUNT_OF(REPEAT_MS)];
};

static void send_and_file(struct invalidations *invalidations, struct invalidation invalidation,
                          bool can_expire, struct repeats *repeats)
{
    if (send_invalidation(invalidations, &invalidation, can_expire) &&
        invalidation.sent < COUNT_OF(REPEAT_MS)) {
        invalidation_list *list = &repeats->lists[invalidation.sent];
        invalidation.due_ms = clock_ms() + REPEAT_MS[invalidation.sent++];
        if (ARRAY_PUSH(list, invalidation) == 0)
            return;
    }
    free(invalidation.name);
}

/* Sends those due by `until`. */
static void send_due(struct invalidations *invalidations, invalidation_list *list, uint64_t until,
                     bool can_expire, struct repeats *repeats)
{
    size_t count = 0;
    while (count < list->count && list->items[count].due_ms <= until)
        send_and_file(invalidations, list->items[count++], can_expire, repeats);
    list->count -= count;
    if (list->count == 0)
        clear_list(list);
    else if (count > 0)
        memmove(list->items, list->items + count, list->count * sizeof(*list->items));
}

/* A flush also sends at once those that were sent only lately. */
static void send_round(struct invalidations *invalidations, invalidation_list *fresh, bool flushing,
                       bool can_expire, struct repeats *repeats)
{
    uint64_t until = clock_ms() + (flushing ? REPEAT_MS[2] : 0);
    for (size_t i = COUNT_OF(REPEAT_MS); i-- > 0;)
        send_due(invalidations, &repeats->lists[i], until, can_expire, repeats);
    send_due(invalidations, fresh, until, can_expire, repeats);
}

static void reply_to(const struct refresh *refresh)
{
    if (refresh->opens)
        passthrough_reply_open(refresh->request, &refresh->info);
    else
        fuse_reply_err(refresh->request, 0);
}

static void send_refresh(struct invalidations *invalidations, struct refresh *refresh)
{
    LOCKED(&invalidations->forced_size);
    struct place place;
    bool grows = refresh->has_last_byte &&
                 nodes_place(invalidations->nodes, refresh->node, 0, &place) == 0 &&
                 refresh->size > place.known.size;
    struct fuse_bufvec last = FUSE_BUFVEC_INIT(1);
    last.buf[0].mem = &refresh->last_byte;
    bool has_grown = grows && fuse_lowlevel_notify_store(invalidations->session, refresh->node,
                                                         refresh->size - 1, &last, 0) == 0;
    (void)fuse_lowlevel_notify_inval_inode(invalidations->session, refresh->node, 0, 0);
    if (refresh->stamp)
        nodes_note_content(invalidations->nodes, refresh->node, refresh->stamp,
                           has_grown ? refresh->size : 0);
    reply_to(refresh);
}

/* 0 if nothing is due. */
static uint64_t next_due(const struct repeats *repeats)
{
    uint64_t soonest = 0;
    for (size_t i = 0; i < COUNT_OF(REPEAT_MS); i++)
        if (repeats->lists[i].count && (!soonest || repeats->lists[i].items[0].due_ms < soonest))
            soonest = repeats->lists[i].items[0].due_ms;
    return soonest;
}

static void await_work(struct invalidations *invalidations, uint64_t due_ms)
{
    if (invalidations->queue.count || invalidations->refreshes.count ||
        invalidations->flushes_done != invalidations->flushes_asked)
        return;
    if (due_ms)
        lock_wait_until(&invalidations->work, &invalidations->lock, due_ms);
    else
        pthread_cond_wait(&invalidations->work, &invalidations->lock);
}

static void *send_invalidations(void *context)
{
    struct invalidations *invalidations = context;
    struct repeats repeats = {0};
    /* If the server is killed, this thread may stay in the kernel. With descriptors of its own, it
     * lets the supervisor see the control socket close all the same. */
    (void)own_thread_enter(fuse_session_fd(invalidations->session));
    LOCKED(&invalidations->lock);
    while (!invalidations->stopping) {
        invalidation_list fresh = invalidations->queue;
        invalidations->queue = (invalidation_list){0};
        refresh_list refreshes = invalidations->refreshes;
        invalidations->refreshes = (refresh_list){0};
        uint64_t asked = invalidations->flushes_asked;
        bool flushing = asked != invalidations->flushes_done,
             can_expire = invalidations->can_expire;
        pthread_mutex_unlock(&invalidations->lock);
        send_round(invalidations, &fresh, flushing, can_expire, &repeats);
        ARRAY_FOR_EACH (refresh, &refreshes)
            send_refresh(invalidations, refresh);
        free(refreshes.items);
        pthread_mutex_lock(&invalidations->lock);
        invalidations->flushes_done = asked;
        pthread_cond_broadcast(&invalidations->done);
        if (!invalidations->stopping)
            await_work(invalidations, next_due(&repeats));
    }
    for (size_t i = 0; i < COUNT_OF(REPEAT_MS); i++)
        clear_list(&repeats.lists[i]);
    own_thread_leave();
    return NULL;
}

void invalidations_init(struct invalidations *invalidations, struct fuse_session *session,
                        struct nodes *nodes, const atomic_bool *root_is_known)
{
    *invalidations = (struct invalidations){.lock = PTHREAD_MUTEX_INITIALIZER,
                                            .forced_size = PTHREAD_MUTEX_INITIALIZER,
                                            .work = PTHREAD_COND_INITIALIZER,
                                            .done = PTHREAD_COND_INITIALIZER,
                                            .session = session,
                                            .nodes = nodes,
                                            .root_is_known = root_is_known};
}

void invalidations_stop(struct invalidations *invalidations)
{
    pthread_mutex_lock(&invalidations->lock);
    invalidations->stopping = true;
    clear_list(&invalidations->queue);
    pthread_cond_signal(&invalidations->work);
    pthread_mutex_unlock(&invalidations->lock);
    if (invalidations->started)
        pthread_join(invalidations->thread, NULL);
    ARRAY_FOR_EACH (refresh, &invalidations->refreshes)
        fuse_reply_err(refresh->request, ENOTCONN);
    free(invalidations->refreshes.items);
}

static int start_thread(struct invalidations *invalidations)
{
    int result = invalidations->started ? 0
                                        : -pthread_create(&invalidations->thread, NULL,
                                                          send_invalidations, invalidations);
    invalidations->started = result == 0;
    return result;
}

static void queue(struct invalidations *invalidations, node_id node, const char *name, bool drops)
{
    LOCKED(&invalidations->lock);
    if (invalidations->stopping || invalidations->failure < 0)
        return;
    char *copy = name ? strdup(name) : NULL;
    int result = name && !copy ? -ENOMEM : start_thread(invalidations);
    if (result == 0)
        result = ARRAY_PUSH(&invalidations->queue, (struct invalidation){node, copy, drops});
    if (result < 0)
        free(copy);
    invalidations->failure = result;
}

/* Without the lock, which the sender would wake only to wait for. */
void invalidations_send(struct invalidations *invalidations)
{
    pthread_cond_signal(&invalidations->work);
}

void invalidations_queue_inode(struct invalidations *invalidations, node_id node)
{
    queue(invalidations, node, NULL, false);
}

void invalidations_name(struct invalidations *invalidations, node_id parent, const char *name,
                        bool drops)
{
    queue(invalidations, parent, name, drops);
    invalidations_send(invalidations);
}

void invalidations_inode(struct invalidations *invalidations, node_id node)
{
    invalidations_name(invalidations, node, NULL, false);
}

void invalidations_refresh(struct invalidations *invalidations, const struct refresh *refresh)
{
    LOCKED(&invalidations->lock);
    int result = invalidations->stopping ? -ENOTCONN : start_thread(invalidations);
    if (result == 0)
        result = ARRAY_PUSH(&invalidations->refreshes, *refresh);
    if (result < 0)
        fuse_reply_err(refresh->request, -result);
    else
        pthread_cond_signal(&invalidations->work);
}

void invalidations_flush(struct invalidations *invalidations)
{
    LOCKED(&invalidations->lock);
    if (!invalidations->started)
        return;
    uint64_t mine = ++invalidations->flushes_asked;
    pthread_cond_signal(&invalidations->work);
    while (invalidations->flushes_done < mine)
        pthread_cond_wait(&invalidations->done, &invalidations->lock);
}

int invalidations_failure(struct invalidations *invalidations)
{
    LOCKED(&invalidations->lock);
    return invalidations->failure;
}
