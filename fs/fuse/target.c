#include "fs/fuse/target.h"

#include "base/io.h"
#include "base/text.h"

#include <string.h>

/* Of a file's hard links, the latest few are tried. The watcher drops those that are wrong. */
enum { MAX_NAMES_TRIED = 16 };

void target_begin(struct target *target, struct server *server, pid_t thread, node_id node)
{
    target->server = server;
    target->node = node;
    target->thread = thread;
    target->locked = false;
    target->open = NULL;
    target->file = NULL;
    target->path = NULL;
    target->place.was_removed = target->place.has_path = false;
}

void target_unlock(struct target *target)
{
    if (target->locked)
        pthread_rwlock_unlock(&target->server->tree);
    target->locked = false;
}

/* Takes over one use of `open`, which may be NULL. */
static bool set_open_file(struct target *target, struct open_file *open)
{
    handles_put(target->server, target->open);
    target->open = open;
    target->file = open ? open->file : NULL;
    return open != NULL;
}

void target_end(struct target *target)
{
    target_unlock(target);
    set_open_file(target, NULL);
}

static int take_name(struct target *target, unsigned nth)
{
    struct server *server = target->server;
    struct place *place = &target->place;
    if (!target->locked)
        pthread_rwlock_rdlock(&server->tree);
    target->locked = true;
    int result = nodes_place(&server->nodes, target->node, nth, place);
    if (result < 0)
        return result;
    target->path = place->has_path ? &place->path : NULL;
    target->watched =
        watches_has(&server->watches, S_ISDIR(place->identity.type) ? target->node : place->parent);
    return 0;
}

static bool host_can_change(const struct target *target)
{
    return target->server->store->freshness == STORE_WATCHED;
}

static int stale_if_gone(int result)
{
    bool gone = result == -ENOENT || result == -ENOTDIR || result == -ELOOP || result == -EISDIR ||
                result == -EINVAL || result == -EXDEV;
    return gone ? -ESTALE : result;
}

static int stat_file(struct target *target, struct store_file *file)
{
    struct store *store = target->server->store;
    target->found = (struct guard_stat){.verdict = target->place.identity.verdict};
    int result = store->ops->stat_file(store, file, &target->found.file);
    return result < 0 || identity_is_file(&target->place.identity, &target->found.file) ? result
                                                                                        : -ESTALE;
}

static int stat_path(struct target *target)
{
    int result =
        target->path ? guard_peek(target->server->guard, target->path, &target->found) : -ESTALE;
    if (result < 0)
        return stale_if_gone(result);
    return identity_matches(&target->place.identity, &target->found) ? 0 : -ESTALE;
}

static int find_by_any_name(struct target *target)
{
    for (unsigned nth = 0;; nth++) {
        int result = take_name(target, nth);
        if (result < 0)
            return result;
        result = stat_path(target);
        if (result != -ESTALE || !target->place.has_more_names || nth == MAX_NAMES_TRIED)
            return result;
    }
}

/* If the host has just moved the file, the events tell where to. */
static bool catch_up(struct target *target)
{
    if (!host_can_change(target))
        return false;
    target_end(target);
    changes_absorb(target->server);
    return true;
}

int target_find_path(struct target *target)
{
    int result = find_by_any_name(target);
    return result == -ESTALE && catch_up(target) ? find_by_any_name(target) : result;
}

static bool host_path_of(int fd, char path[PATH_MAX])
{
    ssize_t length = fd < 0 ? -1 : readlink(io_fd_path(fd).text, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

/* An open file may have been moved to where the sandbox has not looked yet. The host's kernel knows
 * where; that path is taken if it lies in the mount, and has the same verdict. */
static void ask_host_for_name(struct target *target)
{
    struct store *store = target->server->store;
    char root[PATH_MAX], file[PATH_MAX];
    struct error unused;
    target->path = NULL;
    if (!host_path_of(store->ops->descriptor(store, target->file), file) ||
        !host_path_of(store->root, root))
        return;
    const char *relative = text_beneath(file, root);
    if (!relative || path_parse_found(relative, &target->place.path, &unused) < 0)
        return;
    target->path = &target->place.path;
    if (stat_path(target) < 0)
        target->path = NULL;
}

/* Where no watcher checks that a name still leads to the open file, each request has to. */
static void check_name(struct target *target)
{
    if (host_can_change(target) && (!target->path || (!target->watched && stat_path(target) < 0)))
        ask_host_for_name(target);
}

int target_use(struct target *target, struct open_file *open)
{
    set_open_file(target, handles_borrow(&target->server->handles, open));
    int result = take_name(target, 0);
    if (result == 0)
        check_name(target);
    return result;
}

static bool use_any_open_file(struct target *target)
{
    return set_open_file(target, handles_find(&target->server->handles, target->node));
}

int target_find(struct target *target, const struct fuse_file_info *info)
{
    const struct handle *handle = handles_of(info);
    int result = handle ? target_use(target, handle->open) : take_name(target, 0);
    if (result < 0 || handle)
        return result < 0 ? result : stat_file(target, target->file);
    if (target->watched && target->path && use_any_open_file(target))
        return stat_file(target, target->file);
    result = target_find_path(target);
    if (result != -ESTALE || !use_any_open_file(target))
        return result;
    target->path = NULL;
    check_name(target);
    return stat_file(target, target->file);
}

int target_refresh(struct target *target)
{
    return target->file ? stat_file(target, target->file) : stat_path(target);
}

/* A deleted file is the sandbox's alone. One that still has a name somewhere, perhaps under a rule
 * or outside the mount, may be read for as long as nobody writes to it. */
int target_check_readable(struct target *target)
{
    if (target->path || !host_can_change(target))
        return 0;
    int result = stat_file(target, target->file);
    const struct stat *st = &target->found.file.st;
    if (result < 0 || st->st_nlink == 0)
        return result;
    return identity_stamp(st) == target->place.known.stamp ? 0 : -ESTALE;
}

int target_check_changeable(struct target *target)
{
    if (target->path)
        return 0;
    if (target->place.identity.verdict != VERDICT_ALLOW)
        return -EACCES;
    if (!target->server->store->ops->link)
        return 0;
    int result = stat_file(target, target->file);
    return result < 0 || target->found.file.st.st_nlink == 0 ? result : -ESTALE;
}

static int adopt(struct target *target, struct store_file *file, int flags)
{
    struct open_file *open;
    int result = stat_file(target, file);
    if (result < 0) {
        guard_close(target->server->guard, file);
        return result;
    }
    result = handles_adopt(target->server, target->node, file, flags & O_ACCMODE, &open);
    if (result == 0)
        set_open_file(target, open);
    return result;
}

/* A truncation cannot wait for the check that it hit the right file. */
static int open_path(struct target *target, int flags)
{
    struct store *store = target->server->store;
    struct store_file *file;
    int result = !target->path ? -ESTALE : flags & O_TRUNC ? stat_path(target) : 0;
    if (result < 0)
        return result;
    result = guard_open(
        target->server->guard, target->path,
        flags | GUARD_OPEN_STAND_IN | (store->ops->descriptor ? STORE_OPEN_SEEN : 0), &file, NULL);
    return result < 0 ? stale_if_gone(result) : adopt(target, file, flags);
}

/* The request does not say which name was used, so each that the kernel may know must be right.
 * This checks all but the last, and takes that one. */
static int take_last_name(struct target *target)
{
    int result = take_name(target, 0);
    if (result < 0 || !host_can_change(target))
        return result;
    for (unsigned nth = 1; !target->place.lately_displaced; nth++) {
        if (!target->place.has_more_names || nth == MAX_NAMES_TRIED)
            return 0;
        result = stat_path(target);
        if (result == 0)
            result = take_name(target, nth);
        if (result < 0)
            return result;
    }
    return -ESTALE;
}

/* The caller has just looked the node up, or came by /proc/self/fd. Either way it means this file,
 * whatever has become of the name. */
static int open_second_try(struct target *target, int flags)
{
    int result = target_find_path(target);
    if (result == 0)
        result = open_path(target, flags);
    if (result != -ESTALE || !use_any_open_file(target))
        return result;
    target->path = NULL;
    check_name(target);
    if (target->path && (result = open_path(target, flags)) != -ESTALE)
        return result;
    target->path = NULL;
    if (target->place.identity.verdict >= VERDICT_DENY)
        return -EACCES;
    result = flags == O_RDONLY ? target_check_readable(target) : target_check_changeable(target);
    struct store_file *file;
    if (result == 0)
        result = guard_reopen(target->server->guard, target->file, flags, &file);
    return result < 0 ? result : adopt(target, file, flags);
}

int target_open(struct target *target, int flags)
{
    if (retries_is_second_try(target->server, target->thread, target->node))
        return open_second_try(target, flags);
    int result = take_last_name(target) ?: open_path(target, flags);
    if (result == -ESTALE)
        catch_up(target); /* so that the second try finds the directories where they are now */
    return result;
}

/* If the host has replaced the link once more, the one that is there now is as good an answer. */
static int find_link_second_try(struct target *target, const char *looked_up)
{
    struct error unused;
    int result = target_find_path(target);
    if (result != -ESTALE || !looked_up ||
        path_parse_found(looked_up, &target->place.path, &unused) < 0)
        return result;
    target->path = &target->place.path;
    return 0;
}

int target_find_link(struct target *target)
{
    AUTO_FREE char *looked_up = NULL;
    if (retries_take_link(target->server, target->thread, target->node, &looked_up) ||
        !host_can_change(target))
        return find_link_second_try(target, looked_up);
    int result = take_last_name(target) ?: stat_path(target);
    if (result == -ESTALE)
        catch_up(target);
    return result;
}
