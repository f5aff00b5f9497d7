/* Requests that find, make, move and remove names. */
#include "fs/front/answers.h"
#include "fs/front/requests.h"
#include "fs/front/target.h"

#include <stdio.h>

/* The kernel has walked the way to a name itself. If that way is now barred, the host changed it.
 */
static int errno_for(int result)
{
    return result == -ENOTDIR || result == -ELOOP ? ESTALE : -result;
}

static void reply_entry(fuse_req_t request, int result, const struct fuse_entry_param *answer)
{
    if (result < 0)
        fuse_reply_err(request, errno_for(result));
    else
        fuse_reply_entry(request, answer);
}

static int enter_path(struct front *front, const struct entry *entry,
                      struct fuse_entry_param *answer)
{
    struct guard_stat found;
    int result = guard_stat(front->guard, &entry->path, &found);
    return result < 0 ? result : answers_enter(front, entry, &found, answer);
}

static int look_up(struct front *front, node_id parent, const char *name,
                   struct fuse_entry_param *answer)
{
    TREE_STILL(front);
    struct entry entry;
    int result = answers_find_entry(front, parent, name, &entry);
    if (result == 0)
        result = enter_path(front, &entry, answer);
    if (result != -ENOENT)
        return result;
    answers_enter_missing(front, &entry, answer);
    return 0;
}

void front_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct fuse_entry_param answer;
    reply_entry(request, look_up(fuse_req_userdata(request), parent, name, &answer), &answer);
}

void front_forget(fuse_req_t request, fuse_ino_t node, uint64_t count)
{
    front_forget_many(request, 1, &(struct fuse_forget_data){node, count});
}

void front_forget_many(fuse_req_t request, size_t count, struct fuse_forget_data *forgets)
{
    struct front *front = fuse_req_userdata(request);
    for (size_t i = 0; i < count; i++)
        nodes_forget(&front->nodes, forgets[i].ino, forgets[i].nlookup);
    fuse_reply_none(request);
}

/* Without `info`, the file stays open only for the writes that are likely to follow. */
static int create_file(struct front *front, const struct entry *entry, mode_t mode,
                       struct fuse_file_info *info, struct fuse_entry_param *answer)
{
    struct store_file *file;
    int result = guard_create(front->guard, &entry->path, mode & ALLPERMS, &file);
    if (result < 0) /* The kernel took the name for free, and must not fail a plain O_CREAT. */
        return result == -EEXIST ? -ESTALE : result;
    struct guard_stat found = {.verdict = VERDICT_ALLOW};
    result = front->store->ops->stat_file(front->store, file, &found.file);
    if (result == 0)
        result = answers_enter(front, entry, &found, answer);
    if (result < 0 || (!info && front->store->sees_opens)) {
        guard_close(front->guard, file);
    } else if (!info) {
        handles_give_back(&front->handles,
                          handles_add(&front->handles, answer->ino, file, HANDLE_CACHED, O_RDWR));
    } else if ((result = front_hand_out(front, answer->ino, file, O_RDWR, info)) < 0) {
        nodes_forget(&front->nodes, answer->ino, 1);
    }
    return result;
}

struct creation {
    mode_t mode;
    const char *target;          /* of a link */
    struct fuse_file_info *info; /* of a file that is opened too */
};

static int make(struct front *front, node_id parent, const char *name, struct creation what,
                struct fuse_entry_param *answer)
{
    TREE_STILL(front);
    struct entry entry;
    int result = answers_find_entry(front, parent, name, &entry);
    if (result < 0)
        return result;
    if (S_ISREG(what.mode))
        return create_file(front, &entry, what.mode, what.info, answer);
    result = what.target ? guard_symlink(front->guard, &entry.path, what.target)
                         : guard_make(front->guard, &entry.path, what.mode);
    return result < 0 ? result : enter_path(front, &entry, answer);
}

static void make_and_reply(fuse_req_t request, node_id parent, const char *name,
                           struct creation what)
{
    struct fuse_entry_param answer;
    int result = make(fuse_req_userdata(request), parent, name, what, &answer);
    if (result == 0 && what.info)
        fuse_reply_create(request, &answer, what.info);
    else
        reply_entry(request, result, &answer);
}

void front_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode, dev_t device)
{
    (void)device;
    make_and_reply(request, parent, name, (struct creation){mode});
}

void front_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
    make_and_reply(request, parent, name, (struct creation){S_IFDIR | mode});
}

void front_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                  struct fuse_file_info *info)
{
    make_and_reply(request, parent, name, (struct creation){S_IFREG | mode, .info = info});
}

void front_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name)
{
    make_and_reply(request, parent, name, (struct creation){S_IFLNK, target});
}

static int add_link(struct target *source, node_id parent, const char *name,
                    struct fuse_entry_param *answer)
{
    struct entry entry;
    int result = target_find_path(source);
    if (result == 0)
        result = answers_find_entry(source->front, parent, name, &entry);
    if (result == 0)
        result = guard_link(source->front->guard, source->path, &entry.path);
    return result < 0 ? result : enter_path(source->front, &entry, answer);
}

void front_link(fuse_req_t request, fuse_ino_t node, fuse_ino_t parent, const char *name)
{
    TARGET(source, request, node);
    struct fuse_entry_param answer;
    reply_entry(request, add_link(&source, parent, name, &answer), &answer);
}

/* A file that is about to lose its last known name. The sandbox may have it open. */
struct pin {
    node_id node;
    struct store_file *file;
    bool is_directory;
};

static struct pin pin_take(struct front *front, const struct entry *entry)
{
    struct child child;
    struct pin pin = {0};
    if (nodes_child(&front->nodes, entry->parent, entry->name, &child) && child.id &&
        !child.has_more_names && guard_hold(front->guard, &entry->path, &pin.file) == 0)
        return (struct pin){child.id, pin.file, S_ISDIR(child.identity.type)};
    return pin;
}

static void pin_finish(struct front *front, struct pin pin, bool lost_name)
{
    if (!pin.node)
        return;
    if (!lost_name) {
        guard_close(front->guard, pin.file);
        return;
    }
    struct handle *handle = handles_add(&front->handles, pin.node, pin.file, HANDLE_PINNED, O_RDWR);
    /* Freeing a directory's block may wait for the disk, and the next request need not. A file's
     * space must be free by then. */
    if (handle)
        handle->closes_late = pin.is_directory;
    handles_give_back(&front->handles, handle);
    if (!nodes_exists(&front->nodes, pin.node)) /* a FORGET was on its way */
        handles_close_node(&front->handles, pin.node);
}

static int remove_name(struct front *front, node_id parent, const char *name, bool directory)
{
    TREE_CHANGING(front);
    struct entry entry;
    int result = answers_find_entry(front, parent, name, &entry);
    if (result < 0)
        return result;
    struct pin pin = pin_take(front, &entry);
    result = guard_remove(front->guard, &entry.path, directory);
    if (result == 0)
        nodes_remove(&front->nodes, parent, name);
    pin_finish(front, pin, result == 0);
    return result;
}

void front_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    fuse_reply_err(request,
                   errno_for(remove_name(fuse_req_userdata(request), parent, name, false)));
}

void front_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    fuse_reply_err(request, errno_for(remove_name(fuse_req_userdata(request), parent, name, true)));
}

/* The kernel will move the node that it has at this name, so that must be the file there. */
static int check_source(struct front *front, const struct entry *entry, struct child *child)
{
    struct guard_stat found;
    int result = guard_peek(front->guard, &entry->path, &found);
    if (result < 0)
        return result;
    return nodes_child(&front->nodes, entry->parent, entry->name, child) && child->id &&
                   identity_matches(&child->identity, &found)
               ? 0
               : -ESTALE;
}

static void follow_arrival(struct front *front, const struct child *child, const struct entry *to)
{
    struct guard_stat found;
    if (guard_last_rename_copied() && guard_peek(front->guard, &to->path, &found) == 0) {
        struct identity identity = identity_of(&found);
        handles_close_node(&front->handles, child->id);
        nodes_rekey(&front->nodes, child->id, &identity);
        notices_inode(&front->notices, child->id);
    }
    /* It brings long timeouts along, which nothing here would cut short. */
    if (!to->watched && front->store->freshness == STORE_WATCHED) {
        notices_inode(&front->notices, child->id);
        notices_name(&front->notices, to->parent, to->name, false);
    }
}

static int move(struct front *front, const struct entry *from, const struct entry *to,
                unsigned flags)
{
    bool exchange = flags & RENAME_EXCHANGE;
    struct child moved, other;
    int result = check_source(front, from, &moved);
    if (result == 0 && exchange)
        result = check_source(front, to, &other);
    if (result < 0)
        return result;
    struct pin pin = exchange ? (struct pin){0} : pin_take(front, to);
    result = guard_rename(front->guard, &from->path, &to->path, flags);
    pin_finish(front, pin, result == 0);
    if (result < 0)
        return result;
    nodes_rename(&front->nodes, from->parent, from->name, to->parent, to->name, exchange);
    follow_arrival(front, &moved, to);
    if (exchange)
        follow_arrival(front, &other, from);
    return 0;
}

void front_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                  const char *new_name, unsigned flags)
{
    struct front *front = fuse_req_userdata(request);
    TREE_CHANGING(front);
    struct entry from, to;
    int result = answers_find_entry(front, parent, name, &from);
    if (result == 0)
        result = answers_find_entry(front, new_parent, new_name, &to);
    if (result == 0)
        result = move(front, &from, &to, flags);
    fuse_reply_err(request, errno_for(result));
}
