#include "fs/front/notices.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/lock.h"

#include <fuse_lowlevel.h>
#include <sched.h>
#include <string.h>

/* A notice can overtake the reply that it corrects, and then finds nothing to drop. So it is sent
 * again after each of these delays, unless it is known to have worked. */
static const unsigned REPEAT_MS[] = {2, 8, 32, 128, 512, 2048};

/* Returns whether to send it again. */
static bool send_notice(struct notices *notices, const struct notice *notice, bool can_expire)
{
    struct fuse_session *session = notices->session;
    if (!notice->name)
        return fuse_lowlevel_notify_inval_inode(session, notice->node, 0, 0) == -ENOENT &&
               nodes_exists(notices->nodes, notice->node);
    size_t length = strlen(notice->name);
    /* A kernel too old to expire names locks the directory first, so nothing is overtaken. */
    if (!can_expire || (notice->drops && notice->sent == 0))
        (void)fuse_lowlevel_notify_inval_entry(session, notice->node, notice->name, length);
    else
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 16)
        (void)fuse_lowlevel_notify_expire_entry(session, notice->node, notice->name, length);
#else
        (void)fuse_lowlevel_notify_expire_entry(session, notice->node, notice->name, length,
                                                FUSE_LL_EXPIRE_ONLY);
#endif
    return can_expire;
}

static void clear_list(notice_list *list)
{
    ARRAY_FOR_EACH (notice, list)
        free(notice->name);
    free(list->items);
    *list = (notice_list){0};
}

/* Each list holds the notices that were sent a number of times, and so is in order of time. */
struct repeats {
    notice_list lists[COUNT_OF(REPEAT_MS)];
};

static void send_and_file(struct notices *notices, struct notice notice, bool can_expire,
                          struct repeats *repeats)
{
    if (send_notice(notices, &notice, can_expire) && notice.sent < COUNT_OF(REPEAT_MS)) {
        notice_list *list = &repeats->lists[notice.sent];
        notice.due_ms = clock_ms() + REPEAT_MS[notice.sent++];
        if (ARRAY_PUSH(list, notice) == 0)
            return;
    }
    free(notice.name);
}

/* Sends those due by `until`. */
static void send_due(struct notices *notices, notice_list *list, uint64_t until, bool can_expire,
                     struct repeats *repeats)
{
    size_t count = 0;
    while (count < list->count && list->items[count].due_ms <= until)
        send_and_file(notices, list->items[count++], can_expire, repeats);
    list->count -= count;
    if (list->count == 0)
        clear_list(list);
    else if (count > 0)
        memmove(list->items, list->items + count, list->count * sizeof(*list->items));
}

/* A flush also sends at once those that were sent only lately. */
static void send_round(struct notices *notices, notice_list *fresh, bool flushing, bool can_expire,
                       struct repeats *repeats)
{
    uint64_t until = clock_ms() + (flushing ? REPEAT_MS[2] : 0);
    for (size_t i = COUNT_OF(REPEAT_MS); i-- > 0;)
        send_due(notices, &repeats->lists[i], until, can_expire, repeats);
    send_due(notices, fresh, until, can_expire, repeats);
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

static void await_work(struct notices *notices, uint64_t due_ms)
{
    if (notices->queue.count || notices->flushes_done != notices->flushes_asked)
        return;
    if (due_ms)
        lock_wait_until(&notices->work, &notices->lock, due_ms);
    else
        pthread_cond_wait(&notices->work, &notices->lock);
}

/* If the server is killed, this thread may stay in the kernel. With descriptors of its own, it
 * lets the supervisor see the control socket close all the same. Its stderr goes too: libfuse
 * prints there, past its log function, when a notice finds that the mount has just gone. */
static void keep_only_connection(struct notices *notices)
{
    int fuse = fuse_session_fd(notices->session);
    if (unshare(CLONE_FILES) < 0)
        return;
    (void)io_close_others(&fuse, 1);
    close(STDERR_FILENO);
}

static void *send_notices(void *context)
{
    struct notices *notices = context;
    struct repeats repeats = {0};
    keep_only_connection(notices);
    LOCKED(&notices->lock);
    while (!notices->stopping) {
        notice_list fresh = notices->queue;
        notices->queue = (notice_list){0};
        uint64_t asked = notices->flushes_asked;
        bool flushing = asked != notices->flushes_done, can_expire = notices->can_expire;
        pthread_mutex_unlock(&notices->lock);
        send_round(notices, &fresh, flushing, can_expire, &repeats);
        pthread_mutex_lock(&notices->lock);
        notices->flushes_done = asked;
        pthread_cond_broadcast(&notices->done);
        if (!notices->stopping)
            await_work(notices, next_due(&repeats));
    }
    for (size_t i = 0; i < COUNT_OF(REPEAT_MS); i++)
        clear_list(&repeats.lists[i]);
    return NULL;
}

void notices_init(struct notices *notices, struct fuse_session *session, struct nodes *nodes)
{
    *notices = (struct notices){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .work = PTHREAD_COND_INITIALIZER,
                                .done = PTHREAD_COND_INITIALIZER,
                                .session = session,
                                .nodes = nodes};
}

void notices_stop(struct notices *notices)
{
    pthread_mutex_lock(&notices->lock);
    notices->stopping = true;
    clear_list(&notices->queue);
    pthread_cond_signal(&notices->work);
    pthread_mutex_unlock(&notices->lock);
    if (notices->started)
        pthread_join(notices->thread, NULL);
}

static int enqueue(struct notices *notices, node_id node, const char *name, bool drops)
{
    int result =
        notices->started ? 0 : -pthread_create(&notices->thread, NULL, send_notices, notices);
    if (result < 0)
        return result;
    notices->started = true;
    char *copy = name ? strdup(name) : NULL;
    if ((name && !copy) || ARRAY_PUSH(&notices->queue, (struct notice){node, copy, drops}) < 0) {
        free(copy);
        return -ENOMEM;
    }
    if (notices->queue.count == 1)
        pthread_cond_signal(&notices->work);
    return 0;
}

void notices_name(struct notices *notices, node_id parent, const char *name, bool drops)
{
    LOCKED(&notices->lock);
    if (!notices->stopping && notices->failure == 0)
        notices->failure = enqueue(notices, parent, name, drops);
}

void notices_inode(struct notices *notices, node_id node)
{
    notices_name(notices, node, NULL, false);
}

void notices_flush(struct notices *notices)
{
    LOCKED(&notices->lock);
    if (!notices->started)
        return;
    uint64_t mine = ++notices->flushes_asked;
    pthread_cond_signal(&notices->work);
    while (notices->flushes_done < mine)
        pthread_cond_wait(&notices->done, &notices->lock);
}

int notices_failure(struct notices *notices)
{
    LOCKED(&notices->lock);
    return notices->failure;
}
