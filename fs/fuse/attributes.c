/* Requests that read and change what is known about a file. */
#include "fs/fuse/answers.h"
#include "fs/fuse/freshness.h"
#include "fs/fuse/requests.h"

static void reply_attributes(fuse_req_t request, const struct target *target, int result)
{
    if (result < 0) {
        answers_fail(request, target->node, result);
        return;
    }
    struct stat shown;
    double timeout =
        answers_attributes(target->server, target->node, target->watched, &target->found, &shown);
    fuse_reply_attr(request, &shown, timeout);
}

/* A process may still be in a removed directory, or have a removed FIFO open. */
static int describe_removed(struct target *target)
{
    const struct identity *identity = &target->place.identity;
    target->found = (struct guard_stat){.file.st = {.st_dev = identity->device,
                                                    .st_ino = identity->inode,
                                                    .st_mode = identity->type | S_IRWXU,
                                                    .st_uid = geteuid(),
                                                    .st_gid = getegid()}};
    return 0;
}

void serve_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *info)
{
    TARGET(target, request, node);
    appends_finish(target.server, node, target.thread);
    int result = target_find(&target, info);
    if (result == -ESTALE && target.place.was_removed)
        result = describe_removed(&target);
    reply_attributes(request, &target, result);
}

static struct timespec time_to_set(int fields, int set, int set_now, struct timespec value)
{
    if (fields & set_now)
        return (struct timespec){.tv_nsec = UTIME_NOW};
    return fields & set ? value : (struct timespec){.tv_nsec = UTIME_OMIT};
}

/* Where every file is shown as the user's, that is the only owner to be had, and changes nothing.
 */
static int read_owner(const struct server_settings *settings, const struct stat *values, int fields,
                      struct store_change *change)
{
    bool user = fields & FUSE_SET_ATTR_UID, group = fields & FUSE_SET_ATTR_GID;
    change->fields |= user || group ? CHANGE_OWNER : 0;
    change->uid = user && settings->shows_owners ? values->st_uid : (uid_t)-1;
    change->gid = group && settings->shows_owners ? values->st_gid : (gid_t)-1;
    bool foreign =
        (user && values->st_uid != settings->uid) || (group && values->st_gid != settings->gid);
    return foreign && !settings->shows_owners ? -EPERM : 0;
}

static int read_change(const struct server_settings *settings, const struct stat *values,
                       int fields, struct store_change *change)
{
    *change = (struct store_change){
        .fields = (fields & FUSE_SET_ATTR_MODE ? CHANGE_MODE : 0) |
                  (fields & FUSE_SET_ATTR_SIZE ? CHANGE_SIZE : 0) |
                  (fields & (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME) ? CHANGE_TIMES : 0),
        .mode = values->st_mode & ALLPERMS,
        .size = values->st_size,
        .times = {time_to_set(fields, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW,
                              values->st_atim),
                  time_to_set(fields, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW,
                              values->st_mtim)},
    };
    return read_owner(settings, values, fields, change);
}

static int apply_change(struct target *target, const struct fuse_file_info *info,
                        const struct store_change *change)
{
    struct server *server = target->server;
    appends_finish(server, target->node, target->thread);
    /* Without a descriptor, a truncation is by name, and wants the file that has the name now. */
    bool by_name = (change->fields & CHANGE_SIZE) && !handles_of(info) &&
                   server->store->freshness != STORE_POLLED;
    int result = by_name ? target_open(target, O_WRONLY) : target_find(target, info);
    if (result == 0)
        result = target_check_changeable(target);
    if (result == 0)
        result = guard_change(server->guard, target->path, target->file, change);
    if (result == 0 && (result = target_refresh(target)) == 0)
        freshness_note_change(target);
    return result;
}

void serve_setattr(fuse_req_t request, fuse_ino_t node, struct stat *values, int fields,
                   struct fuse_file_info *info)
{
    TARGET(target, request, node);
    struct store_change change;
    int result = read_change(target.server->settings, values, fields, &change);
    reply_attributes(request, &target, result < 0 ? result : apply_change(&target, info, &change));
}

void serve_readlink(fuse_req_t request, fuse_ino_t node)
{
    TARGET(target, request, node);
    char text[PATH_MAX];
    int result = target_find_link(&target);
    if (result == 0)
        result = guard_read_link(target.server->guard, target.path, text);
    if (result < 0)
        answers_fail(request, node, result);
    else
        fuse_reply_readlink(request, text);
}

void serve_statfs(fuse_req_t request, fuse_ino_t node)
{
    (void)node;
    struct server *server = fuse_req_userdata(request);
    struct statvfs space;
    int result = server->store->ops->statfs(server->store, &space);
    if (result < 0)
        fuse_reply_err(request, -result);
    else
        fuse_reply_statfs(request, &space);
}
