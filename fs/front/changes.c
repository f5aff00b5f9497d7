#include "fs/front/front.h"

#include "base/lock.h"

#include <stdalign.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

enum { EVENT_BUFFER_BYTES = 64 * 1024 };

int changes_init(struct changes *changes)
{
    *changes = (struct changes){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .wake = or_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
                                .todo_lock = PTHREAD_MUTEX_INITIALIZER};
    return changes->wake < 0 ? changes->wake : 0;
}

void changes_clear(struct changes *changes)
{
    close_fd(&changes->wake);
    free(changes->displaced.items);
}

static void note_flag(struct changes *changes, bool *flag)
{
    LOCKED(&changes->todo_lock);
    if (!*flag)
        (void)eventfd_write(changes->wake, 1);
    *flag = true;
}

static bool take_flag(struct changes *changes, bool *flag)
{
    LOCKED(&changes->todo_lock);
    bool was = *flag;
    *flag = false;
    return was;
}

void changes_note_displaced(struct changes *changes, node_id node)
{
    LOCKED(&changes->todo_lock);
    changes->lost |= ARRAY_PUSH(&changes->displaced, node) < 0;
    if (changes->displaced.count <= 1)
        (void)eventfd_write(changes->wake, 1);
}

void changes_note_too_many_missing(struct changes *changes)
{
    note_flag(changes, &changes->drop_missing);
}

/* One name, as recorded and as it is now. */
struct sighting {
    struct place directory;
    struct path path;
    struct child child;
    struct guard_stat found;
    bool recorded, exists;
};

static int sight(struct front *front, node_id parent, const char *name, struct sighting *seen)
{
    seen->recorded = nodes_child(&front->nodes, parent, name, &seen->child);
    seen->exists = false;
    int result = nodes_place(&front->nodes, parent, 0, &seen->directory);
    if (result < 0 || !seen->directory.has_path)
        return result;
    path_copy(&seen->path, &seen->directory.path);
    result = path_push(&seen->path, name);
    if (result == 0)
        result = guard_peek(front->guard, &seen->path, &seen->found);
    seen->exists = result == 0;
    return result == -ENOENT ? 0 : result;
}

static bool is_as_recorded(const struct sighting *seen)
{
    return seen->child.id ? seen->exists && identity_matches(&seen->child.identity, &seen->found)
                          : !seen->exists;
}

static bool directory_is_in_place(struct front *front, const struct place *directory)
{
    struct guard_stat found;
    return guard_peek(front->guard, &directory->path, &found) == 0 &&
           identity_matches(&directory->identity, &found);
}

/* With the tree still, this mount's own change could be half-way into the table. */
static node_id correct(struct front *front, node_id parent, const char *name)
{
    TREE_CHANGING(front);
    struct sighting seen;
    int result = sight(front, parent, name, &seen);
    if (result == 0 && is_as_recorded(&seen))
        return seen.child.id;
    if (seen.recorded)
        notices_name(&front->notices, parent, name,
                     seen.child.id && !S_ISDIR(seen.child.identity.type));
    /* If the directory has moved, its own event is still to come, and open files need their names.
     */
    if (result < 0 || (seen.recorded && seen.directory.has_path &&
                       !directory_is_in_place(front, &seen.directory))) {
        if (seen.child.id)
            notices_inode(&front->notices, seen.child.id);
        return NODE_NONE;
    }
    struct identity identity = seen.exists ? identity_of(&seen.found) : (struct identity){0};
    return nodes_replace(&front->nodes, parent, name, seen.exists ? &identity : NULL);
}

/* Returns the node that has the name now, if the kernel knows one. */
static node_id reconcile(struct front *front, node_id parent, const char *name, bool tell_guard)
{
    {
        TREE_STILL(front);
        struct sighting seen;
        seen.path.length = 0;
        int result = sight(front, parent, name, &seen);
        if (tell_guard && seen.path.length)
            guard_host_changed(front->guard, &seen.path);
        if (result == 0 && is_as_recorded(&seen))
            return seen.child.id;
    }
    return correct(front, parent, name);
}

static void recheck_directory(struct front *front, node_id directory, bool drops_caches,
                              node_list *pending)
{
    AUTO_STRINGS struct strings names = {0};
    bool complete = nodes_list(&front->nodes, directory, &names) == 0;
    ARRAY_FOR_EACH (name, &names) {
        node_id node = reconcile(front, directory, *name, false);
        struct child child;
        if (node && nodes_child(&front->nodes, directory, *name, &child) &&
            S_ISDIR(child.identity.type))
            complete &= ARRAY_PUSH(pending, node) == 0;
        if (node && drops_caches)
            notices_inode(&front->notices, node);
    }
    if (!complete)
        note_flag(&front->changes, &front->changes.lost);
}

static void recheck_tree(struct front *front, node_id top, bool drops_caches)
{
    node_list pending = {0};
    notices_inode(&front->notices, top);
    recheck_directory(front, top, drops_caches, &pending);
    while (pending.count)
        recheck_directory(front, pending.items[--pending.count], drops_caches, &pending);
    free(pending.items);
}

/* What has left the mount, or gone under a rule, must not stay in reach through an open file. */
static void settle_displaced(struct front *front, node_id node)
{
    struct place place;
    if (nodes_place(&front->nodes, node, 0, &place) == 0 && !place.has_path) {
        handles_close_node(&front->handles, node);
        watches_remove(&front->watches, node);
    }
    recheck_tree(front, node, false);
}

static node_list take_displaced(struct changes *changes)
{
    LOCKED(&changes->todo_lock);
    node_list taken = changes->displaced;
    changes->displaced = (node_list){0};
    return taken;
}

static void expire_missing(void *context, node_id parent, const char *name)
{
    notices_name(context, parent, name, false);
}

static bool work_off_notes(struct front *front)
{
    struct changes *changes = &front->changes;
    eventfd_t count = 0;
    if (eventfd_read(changes->wake, &count) < 0)
        return false;
    if (take_flag(changes, &changes->lost)) {
        guard_host_changed(front->guard, NULL);
        recheck_tree(front, NODE_ROOT, true);
    }
    if (take_flag(changes, &changes->drop_missing))
        nodes_drop_missing(&front->nodes, expire_missing, &front->notices);
    for (node_list nodes; (nodes = take_displaced(changes)).items; free(nodes.items))
        ARRAY_FOR_EACH (node, &nodes)
            settle_displaced(front, *node);
    return true;
}

/* An event about a directory may be heard when a file has its name. */
static bool is_directory(struct front *front, node_id node)
{
    struct place place;
    return nodes_place(&front->nodes, node, 0, &place) == 0 && S_ISDIR(place.identity.type);
}

/* `changed_directory` is the latest whose listing changed, and has yet to be told to the kernel. */
static void handle_event(struct front *front, const struct inotify_event *event, uint32_t mask,
                         node_id *changed_directory)
{
    if (mask & IN_Q_OVERFLOW)
        note_flag(&front->changes, &front->changes.lost);
    node_id directory = watches_node(&front->watches, event->wd);
    if (!directory)
        return;
    if (mask & IN_IGNORED) {
        watches_remove(&front->watches, directory);
        recheck_tree(front, directory, true);
        return;
    }
    if ((!event->len || (mask & (IN_CREATE | IN_DELETE | IN_MOVE))) &&
        *changed_directory != directory) {
        notices_inode(&front->notices, directory);
        *changed_directory = directory;
    }
    node_id node = event->len ? reconcile(front, directory, event->name, true) : NODE_NONE;
    if (!node)
        return;
    notices_inode(&front->notices, node);
    /* It may have been away and back, while lookups in it found another directory's files. */
    if ((mask & IN_ISDIR) && (mask & IN_MOVED_TO) && is_directory(front, node) &&
        !nodes_take_own_move(&front->nodes, node))
        changes_note_displaced(&front->changes, node);
}

static bool same_subject(const struct inotify_event *a, const struct inotify_event *b)
{
    return a->wd == b->wd && a->len == b->len && memcmp(a->name, b->name, a->len) == 0;
}

/* All of these happened before any is handled, so neighbours about one name are handled as one. */
static void handle_events(struct front *front, const char *bytes, size_t size)
{
    node_id changed_directory = NODE_NONE;
    uint32_t mask = 0;
    for (size_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        at += sizeof(*event) + event->len;
        mask |= event->mask;
        if (at < size && same_subject(event, (const void *)(bytes + at)))
            continue;
        handle_event(front, event, mask, &changed_directory);
        mask = 0;
    }
}

/* A request that looked at the store before an event must have its answer in the table first. */
static void await_requests(struct front *front)
{
    TREE_CHANGING(front);
}

/* Takes what is queued now and no more, so that it ends however busy the host is. */
static bool work_off_events(struct front *front)
{
    int inotify = front->watches.inotify, queued = 0;
    if (inotify < 0 || ioctl(inotify, FIONREAD, &queued) < 0 || queued == 0)
        return false;
    alignas(struct inotify_event) char buffer[EVENT_BUFFER_BYTES];
    for (ssize_t size; queued > 0 && (size = read(inotify, buffer, sizeof(buffer))) > 0;) {
        queued -= (int)size;
        await_requests(front);
        handle_events(front, buffer, (size_t)size);
    }
    return true;
}

bool changes_absorb(struct front *front)
{
    LOCKED(&front->changes.lock);
    bool had_events = work_off_events(front);
    return work_off_notes(front) || had_events;
}

void changes_absorb_path(struct front *front, const struct path *path)
{
    LOCKED(&front->changes.lock);
    await_requests(front);
    struct path names;
    path_copy(&names, path);
    node_id node = NODE_ROOT;
    for (char *rest = names.text; node && rest && *rest;) {
        const char *name = strsep(&rest, "/");
        notices_inode(&front->notices, node);
        notices_name(&front->notices, node, name, false); /* a missing one may have no record */
        node = reconcile(front, node, name, false);
    }
    if (node)
        notices_inode(&front->notices, node);
}
