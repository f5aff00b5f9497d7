#include "fs/fuse/passthrough.h"

#include "fs/fuse/target.h"
#include "fs/registrar.h"

#include <linux/fuse.h>
#include <linux/magic.h>
#include <sys/statfs.h>

/* Of protocol 7.40, in which the reply's padding is the backing file's id. */
enum { OPEN_PASSTHROUGH = 1 << 7 };
struct open_reply {
    uint64_t handle;
    uint32_t flags;
    int32_t backing;
};

/* A read-only mount says nothing, as another of the same file system may be writable. */
static bool cannot_change(int fd)
{
    struct statx file;
    struct statfs disk;
    if (statx(fd, "", AT_EMPTY_PATH, 0, &file) < 0 || fstatfs(fd, &disk) < 0)
        return false;
    return (file.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_VERITY)) ||
           disk.f_type == SQUASHFS_MAGIC || (uint32_t)disk.f_type == EROFS_SUPER_MAGIC_V1;
}

static bool is_open_for(struct server *server, node_id node, int access, bool with_backing)
{
    struct open_file *open = handles_find_access(&server->handles, node, access);
    bool found = open && (!with_backing || open->backing > 0);
    handles_put(server, open);
    return found;
}

int passthrough_admit(struct server *server, node_id node, int flags)
{
    bool writes = flags & (O_ACCMODE | O_TRUNC);
    return server->passthrough.is_on && writes && is_open_for(server, node, O_RDONLY, true)
               ? -ETXTBSY
               : 0;
}

static int register_backing(const struct target *target)
{
    struct server *server = target->server;
    if (target->found.file.st.st_size < PASSTHROUGH_MIN_FILE_BYTES ||
        is_open_for(server, target->node, O_RDWR, false) ||
        is_open_for(server, target->node, O_WRONLY, false))
        return BACKING_NONE;
    int fd = guard_lend_for_reading(server->guard, target->path, target->file);
    int id = fd >= 0 && cannot_change(fd) ? registrar_add(server->settings->registrar, fd) : -1;
    return id > 0 ? id : BACKING_NONE;
}

/* The reply to a CREATE has no backing file. After ESTALE, the kernel comes back with an OPEN. */
int passthrough_judge_open(struct target *target, int flags)
{
    struct open_file *open = target->open;
    if (!target->server->passthrough.is_on || open->access != O_RDONLY)
        return 0;
    LOCKED(&target->server->passthrough.lock);
    if (open->backing == BACKING_UNDECIDED)
        open->backing = flags & O_CREAT ? BACKING_NONE : register_backing(target);
    return open->backing > 0 && (flags & O_CREAT) ? -ESTALE : 0;
}

void passthrough_reply_open(fuse_req_t request, const struct fuse_file_info *info)
{
    struct handle *handle = handles_of(info);
    struct open_reply reply = {info->fh, OPEN_PASSTHROUGH | (info->noflush ? FOPEN_NOFLUSH : 0),
                               handle->open->backing};
    handles_hand_over(handle);
    if (reply.backing > 0)
        fuse_reply_buf(request, (const char *)&reply, sizeof(reply));
    else
        fuse_reply_open(request, info);
}

void passthrough_file_closed(struct server *server, const struct open_file *open)
{
    if (open->backing > 0)
        registrar_remove(server->settings->registrar, open->backing);
}
