/* Requests that find, move and remove names. */
#include "fs/fuse/acl.h"
#include "fs/fuse/answers.h"
#include "fs/fuse/freshness.h"
#include "fs/fuse/requests.h"

#include <linux/xattr.h>
#include <stdio.h>

/* Each fails only if the host replaces the file within microseconds. */
enum { HOLD_ATTEMPTS = 100 };

/* Finds what is at the entry. *held is that very file, if it is a regular one. */
static int find_and_hold(struct server *server, const struct entry *entry, struct guard_stat *found,
                         struct store_file **held)
{
    for (int attempt = 0; attempt < HOLD_ATTEMPTS; attempt++) {
        struct store_stat file;
        int result = guard_stat(server->guard, &entry->path, found, NULL);
        if (result < 0 || !S_ISREG(found->file.st.st_mode))
            return result;
        result = guard_hold(server->guard, &entry->path, held);
        if (result < 0)
            return result == -ENOENT ? result : 0;
        struct identity identity = identity_of(found);
        if (server->store->ops->stat_file(server->store, *held, &file) == 0 &&
            identity_is_file(&identity, &file))
            return 0;
        guard_close(server->guard, TAKE(*held));
    }
    return 0;
}

static int enter_for_second_try(struct server *server, pid_t thread, const struct entry *entry,
                                struct fuse_entry_param *answer)
{
    struct guard_stat found;
    struct store_file *file = NULL;
    struct open_file *held = NULL;
    int result = find_and_hold(server, entry, &found, &file);
    if (result == 0)
        result = answers_enter(server, entry, &found, answer);
    if (file && result < 0)
        guard_close(server->guard, file);
    if (file && result == 0) {
        (void)handles_adopt(server, answer->ino, file, O_PATH, &held);
        retries_hold(server, thread, answer->ino, held);
        answer->entry_timeout = 0;
    } else if (result == 0 && S_ISLNK(found.file.st.st_mode)) {
        retries_hold_link(server, thread, answer->ino, &entry->path);
        answer->entry_timeout = 0;
    }
    return result;
}

static int look_up(struct server *server, pid_t thread, node_id parent, const char *name,
                   struct fuse_entry_param *answer)
{
    bool is_second_try = retries_note_lookup(server, thread, parent, name);
    TREE_STILL(server);
    struct entry entry;
    int result = answers_find_entry(server, parent, name, &entry);
    if (result < 0)
        return result;
    result = is_second_try ? enter_for_second_try(server, thread, &entry, answer)
                           : answers_enter_path(server, &entry, answer);
    if (result == 0 && entry.watched)
        nodes_note_lookup(&server->nodes, answer->ino);
    if (result != -ENOENT)
        return result;
    answers_enter_missing(server, &entry, answer);
    return 0;
}

/* If the host has just moved the directory, the events tell where to. An ESTALE must last: when the
 * kernel checks a cached name, it answers one by asking for that name alone again, and success then
 * would pass for a second try of the whole path. */
void serve_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct server *server = fuse_req_userdata(request);
    pid_t thread = fuse_req_ctx(request)->pid;
    struct fuse_entry_param answer;
    int result = look_up(server, thread, parent, name, &answer);
    if ((result == -ESTALE || result == -ENOTDIR || result == -ELOOP) &&
        server->store->freshness == STORE_WATCHED) {
        changes_absorb(server);
        result = look_up(server, thread, parent, name, &answer);
    }
    answers_reply_entry(request, result, &answer);
}

void serve_forget(fuse_req_t request, fuse_ino_t node, uint64_t count)
{
    serve_forget_many(request, 1, &(struct fuse_forget_data){node, count});
}

void serve_forget_many(fuse_req_t request, size_t count, struct fuse_forget_data *forgets)
{
    struct server *server = fuse_req_userdata(request);
    for (size_t i = 0; i < count; i++)
        nodes_forget(&server->nodes, forgets[i].ino, forgets[i].nlookup);
    fuse_reply_none(request);
}

/* Freeing a directory's block may wait for the disk. While it is held, the next request need not.
 */
static int remove_name(struct server *server, node_id parent, const char *name, bool directory)
{
    TREE_CHANGING(server);
    struct entry entry;
    struct store_file *held = NULL;
    int result = answers_find_entry(server, parent, name, &entry);
    if (result < 0)
        return result;
    if (directory && guard_hold(server->guard, &entry.path, &held) < 0)
        held = NULL;
    result = guard_remove(server->guard, &entry.path, directory, NULL);
    if (result == 0) {
        nodes_remove(&server->nodes, parent, name);
        events_note_own_name(server, parent, name, NODE_NONE);
    }
    if (held)
        handles_defer_close(server, held);
    return result;
}

void serve_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    answers_fail(request, NODE_NONE, remove_name(fuse_req_userdata(request), parent, name, false));
}

void serve_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    answers_fail(request, NODE_NONE, remove_name(fuse_req_userdata(request), parent, name, true));
}

/* The kernel will move the node that it has at this name, so that must be the file there. */
static int check_source(struct server *server, const struct entry *entry, struct child *child)
{
    struct guard_stat found;
    int result = guard_peek(server->guard, &entry->path, &found);
    if (result < 0)
        return result;
    return nodes_child(&server->nodes, entry->parent, entry->name, child) && child->id &&
                   identity_matches(&child->identity, &found)
               ? 0
               : -ESTALE;
}

/* The guard may have put a copy in the file's place. The kernel goes on using the node there, so
 * that becomes the copy's, unless the original is still open. */
static void follow_copy(struct server *server, const struct child *child, const struct entry *to)
{
    struct guard_stat found;
    if (!S_ISREG(child->identity.type) || server->store->slow ||
        guard_peek(server->guard, &to->path, &found) < 0 ||
        identity_matches(&child->identity, &found))
        return;
    struct identity identity = identity_of(&found);
    if (handles_is_open(&server->handles, child->id))
        nodes_replace(&server->nodes, to->parent, to->name, NULL);
    else
        nodes_rekey(&server->nodes, child->id, &identity);
    invalidations_inode(&server->invalidations, child->id);
    invalidations_name(&server->invalidations, to->parent, to->name, false);
}

static void follow_arrival(struct server *server, const struct child *child, const struct entry *to)
{
    follow_copy(server, child, to);
    events_note_own_name(server, to->parent, to->name, child->id);
    /* It brings long timeouts along, which nothing here would cut short. */
    if (server->store->freshness == STORE_WATCHED &&
        (!to->watched || freshness_is_protocol_name(&to->path, true))) {
        invalidations_inode(&server->invalidations, child->id);
        invalidations_name(&server->invalidations, to->parent, to->name, false);
    }
}

/* Leaves *acl empty unless a regular file is about to be replaced. */
static void read_replaced_acl(struct server *server, const struct entry *to, struct acl *acl)
{
    struct child replaced;
    if (!nodes_child(&server->nodes, to->parent, to->name, &replaced) ||
        !S_ISREG(replaced.identity.type) ||
        acl_read(server->guard, &to->path, NULL, XATTR_NAME_POSIX_ACL_ACCESS, acl) < 0)
        acl->count = 0;
}

static int move(struct server *server, const struct entry *from, const struct entry *to,
                unsigned flags)
{
    bool exchange = flags & RENAME_EXCHANGE;
    struct child moved, other;
    struct acl replaced;
    int result = check_source(server, from, &moved);
    if (result == 0 && exchange)
        result = check_source(server, to, &other);
    if (result < 0)
        return result;
    read_replaced_acl(server, to, &replaced);
    result = guard_rename(server->guard, &from->path, &to->path, flags, NULL);
    if (result < 0)
        return result;
    nodes_rename(&server->nodes, from->parent, from->name, to->parent, to->name, exchange);
    events_note_own_name(server, from->parent, from->name, NODE_NONE);
    follow_arrival(server, &moved, to);
    if (exchange)
        follow_arrival(server, &other, from);
    else
        xattrs_carry_acl(server, moved.id, &replaced);
    return 0;
}

void serve_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                  const char *new_name, unsigned flags)
{
    struct server *server = fuse_req_userdata(request);
    TREE_CHANGING(server);
    struct entry from, to;
    int result = answers_find_entry(server, parent, name, &from);
    if (result == 0)
        result = answers_find_entry(server, new_parent, new_name, &to);
    if (result == 0)
        result = move(server, &from, &to, flags);
    answers_fail(request, NODE_NONE, result);
}
