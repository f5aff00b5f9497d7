/* io_remove_tree(). It holds one descriptor whatever the depth, and climbs back through "..". */
#include "base/io.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct level {
    struct strings directories; /* still to be removed; the last is the one entered */
    ino_t inode;
};

struct descent {
    ARRAY(struct level) levels;
    int fd; /* of the deepest level */
};

static void descent_clear(struct descent *descent)
{
    ARRAY_FOR_EACH (level, &descent->levels)
        strings_clear(&level->directories);
    free(descent->levels.items);
    close_fd(&descent->fd);
}

static int open_writable(int parent, const char *name)
{
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
                           .resolve = RESOLVE_NO_XDEV};
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, parent, name, &how, sizeof(how));
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return -errno;
    if ((st.st_mode & S_IRWXU) != S_IRWXU && chmod(io_fd_path(fd).text, S_IRWXU) < 0)
        return -errno;
    return take_fd(&fd);
}

/* Removes the files, and lists the directories. */
static int sweep(int fd, struct strings *directories)
{
    AUTO_CLOSE int readable = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(closedirp) DIR *listing = readable < 0 ? NULL : fdopendir(readable);
    if (!listing)
        return -errno;
    take_fd(&readable);
    for (struct dirent *entry; errno = 0, (entry = readdir(listing));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        if (unlinkat(fd, entry->d_name, 0) == 0 || errno == ENOENT)
            continue;
        if (errno != EISDIR || strings_add(directories, entry->d_name) < 0)
            return -errno;
    }
    return -errno;
}

static int enter(struct descent *descent, int parent, const char *name)
{
    int fd = open_writable(parent, name);
    if (fd < 0)
        return fd;
    close_fd(&descent->fd);
    descent->fd = fd;
    struct stat st;
    if (fstat(fd, &st) < 0)
        return -errno;
    if (ARRAY_PUSH(&descent->levels, (struct level){.inode = st.st_ino}) < 0)
        return -ENOMEM;
    return sweep(fd, &descent->levels.items[descent->levels.count - 1].directories);
}

static int leave(struct descent *descent)
{
    strings_clear(&descent->levels.items[--descent->levels.count].directories);
    struct level *above = &descent->levels.items[descent->levels.count - 1];
    int parent = openat(descent->fd, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
    close_fd(&descent->fd);
    descent->fd = parent;
    struct stat st;
    if (parent < 0 || fstat(parent, &st) < 0)
        return -errno;
    if (st.st_ino != above->inode)
        return -ESTALE; /* moved meanwhile */
    AUTO_FREE char *name = above->directories.items[--above->directories.count];
    return or_errno(unlinkat(parent, name, AT_REMOVEDIR));
}

static int remove_entry(int directory, const char *name)
{
    if (unlinkat(directory, name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return -errno;
    CLEANUP(descent_clear) struct descent descent = {.fd = -1};
    int r = enter(&descent, directory, name);
    while (r == 0) {
        const struct strings *left = &descent.levels.items[descent.levels.count - 1].directories;
        if (left->count > 0)
            r = enter(&descent, descent.fd, left->items[left->count - 1]);
        else if (descent.levels.count > 1)
            r = leave(&descent);
        else
            return or_errno(unlinkat(directory, name, AT_REMOVEDIR));
    }
    return r;
}

int io_remove_tree(int directory, const char *path)
{
    const char *name = basename(path);
    if (name == path)
        return remove_entry(directory, name);
    AUTO_FREE char *above = strndup(path, (size_t)(name - path));
    AUTO_CLOSE int parent = above ? openat(directory, above, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (parent < 0)
        return errno == ENOENT ? 0 : -errno;
    return remove_entry(parent, name);
}
