#include "base/clock.h"
#include "fs/fuse/state.h"

#include <string.h>

/* On a busy machine, a thread may not run for this long. */
enum { PATIENCE_MS = 2000 };

/* With the lock held. */
static struct retry *find(struct retries *retries, pid_t thread)
{
    ARRAY_FOR_EACH (slot, &retries->slots)
        if (slot->thread == thread)
            return slot;
    return NULL;
}

/* With the lock held, which it lets go of: closing a file takes others. A `with` of zeros frees the
 * slot. */
static void replace_and_unlock(struct server *server, struct retry *slot, struct retry with)
{
    struct retries *retries = &server->retries;
    struct open_file *held = slot ? slot->held : with.held;
    free(slot ? slot->link : with.link);
    if (slot)
        *slot = with.until_ms ? with : retries->slots.items[--retries->slots.count];
    retries->count = retries->slots.count;
    pthread_mutex_unlock(&retries->lock);
    handles_put(server, held);
}

void retries_begin(struct server *server, pid_t thread, node_id node)
{
    struct retries *retries = &server->retries;
    pthread_mutex_lock(&retries->lock);
    if (!find(retries, thread) && retries->slots.count < RETRIES_MAX)
        (void)ARRAY_PUSH(&retries->slots, (struct retry){.thread = thread});
    replace_and_unlock(server, find(retries, thread),
                       (struct retry){clock_ms() + PATIENCE_MS, thread, node});
}

/* A regular file ends a path, so a lookup of another name after that belongs to another call. The
 * same name comes twice if the kernel had another node for it. */
bool retries_note_lookup(struct server *server, pid_t thread, node_id parent, const char *name)
{
    struct retries *retries = &server->retries;
    if (retries->count == 0)
        return false;
    uint64_t hash = hash_bytes(name, strlen(name), parent);
    pthread_mutex_lock(&retries->lock);
    struct retry *slot = find(retries, thread);
    bool goes_on = slot && (!slot->held || slot->name == hash);
    replace_and_unlock(server, slot,
                       goes_on ? (struct retry){slot->until_ms, thread, .name = hash}
                               : (struct retry){0});
    return goes_on;
}

static void hold(struct server *server, struct retry with)
{
    pthread_mutex_lock(&server->retries.lock);
    struct retry *slot = find(&server->retries, with.thread);
    if (slot) {
        with.until_ms = slot->until_ms;
        with.name = slot->name;
    }
    replace_and_unlock(server, slot, with);
}

void retries_hold(struct server *server, pid_t thread, node_id node, struct open_file *held)
{
    hold(server, (struct retry){.thread = thread, .node = node, .held = held});
}

/* Without memory for the path, only a second replacement of the link fails the call. */
void retries_hold_link(struct server *server, pid_t thread, node_id node, const struct path *path)
{
    hold(server, (struct retry){.thread = thread, .node = node, .link = strdup(path->text)});
}

bool retries_take_link(struct server *server, pid_t thread, node_id node, char **path)
{
    if (server->retries.count == 0)
        return false;
    LOCKED(&server->retries.lock);
    struct retry *slot = find(&server->retries, thread);
    if (!slot || slot->node != node)
        return false;
    slot->node = NODE_NONE;
    *path = TAKE(slot->link);
    return true;
}

bool retries_is_second_try(struct server *server, pid_t thread, node_id node)
{
    if (server->retries.count == 0)
        return false;
    LOCKED(&server->retries.lock);
    const struct retry *slot = find(&server->retries, thread);
    return slot && slot->node == node;
}

bool retries_hold_node(struct server *server, node_id node)
{
    struct retries *retries = &server->retries;
    if (retries->count == 0)
        return false;
    LOCKED(&retries->lock);
    ARRAY_FOR_EACH (slot, &retries->slots)
        if ((slot->held || slot->link) && slot->node == node)
            return true;
    return false;
}

void retries_end(struct server *server, pid_t thread)
{
    if (server->retries.count == 0)
        return;
    pthread_mutex_lock(&server->retries.lock);
    replace_and_unlock(server, find(&server->retries, thread), (struct retry){0});
}

/* From the last slot down, as the last takes the place of one that is freed. */
bool retries_expire(struct server *server, uint64_t now_ms)
{
    struct retries *retries = &server->retries;
    for (size_t i = retries->count; i-- > 0;) {
        pthread_mutex_lock(&retries->lock);
        struct retry *slot = i < retries->slots.count ? &retries->slots.items[i] : NULL;
        replace_and_unlock(server, slot && slot->until_ms <= now_ms ? slot : NULL,
                           (struct retry){0});
    }
    return retries->count > 0;
}
