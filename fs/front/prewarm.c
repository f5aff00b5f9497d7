#include "fs/front/prewarm.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/io.h"
#include "constraints/door.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

DEFINE_CLEANUP(DIR *, closedir)

struct walk {
    struct prewarm *prewarm;
    struct strings directories; /* breadth first, so that a bound cuts off what lies deepest */
    size_t entries, bytes;
};

typedef void entry_visitor(struct walk *walk, int directory, const struct path *path,
                           const struct dirent *entry);

static bool should_go_on(const struct walk *walk)
{
    return !walk->prewarm->stopping && walk->entries < PREWARM_MAX_ENTRIES &&
           walk->bytes < PREWARM_MAX_BYTES;
}

static void visit_directory(struct walk *walk, const char *text, entry_visitor *visit)
{
    struct path path = {.length = strlen(text)};
    memcpy(path.text, text, path.length + 1);
    AUTO_CLOSE int fd = door_open_directory(walk->prewarm->root, &path);
    CLEANUP(closedirp) DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return;
    take_fd(&fd);
    for (const struct dirent *entry; should_go_on(walk) && (entry = readdir(directory));) {
        walk->entries++;
        visit(walk, dirfd(directory), &path, entry);
    }
    struct stat st;
    (void)fstat(dirfd(directory), &st); /* reading made the kernel doubt the access time */
}

static void note_directory(struct walk *walk, int directory, const struct path *path,
                           const struct dirent *entry)
{
    (void)directory;
    struct path below;
    if (entry->d_type != DT_DIR || walk->directories.count >= PREWARM_MAX_DIRECTORIES)
        return;
    path_copy(&below, path);
    if (path_push(&below, entry->d_name) == 0)
        (void)strings_add(&walk->directories, below.text);
}

/* The mount has no devices, and O_NONBLOCK covers a FIFO that has just taken the name. */
static void load_file(struct walk *walk, int directory, const struct path *path,
                      const struct dirent *entry)
{
    (void)path;
    struct stat st;
    if (entry->d_type != DT_REG ||
        fstatat(directory, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode) ||
        !(st.st_mode & S_IRUSR) || st.st_size == 0 || st.st_size > PREWARM_MAX_FILE_BYTES)
        return;
    AUTO_CLOSE int fd =
        openat(directory, entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    char bytes[PREWARM_MAX_FILE_BYTES];
    if (fd >= 0 && pread(fd, bytes, (size_t)st.st_size, 0) > 0 && fstat(fd, &st) == 0)
        walk->bytes += (size_t)st.st_size + 4096;
}

static void walk_directories(struct walk *walk, entry_visitor *visit)
{
    walk->entries = 0;
    for (size_t i = 0; i < walk->directories.count && should_go_on(walk); i++) {
        const char *text = walk->directories.items[i];
        /* Loose objects are many, and seldom read. */
        if (visit != load_file || !strstr(text, ".git/objects"))
            visit_directory(walk, text, visit);
    }
}

/* With the connection among its descriptors, a request of this thread would keep a killed server
 * alive for good. */
static void *walk_mount(void *context)
{
    struct walk walk = {context};
    if (unshare(CLONE_FILES) == 0 && io_close_others(&walk.prewarm->root, 1) == 0 &&
        setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MAX - 1) == 0 &&
        strings_add(&walk.directories, "") == 0) {
        walk_directories(&walk, note_directory);
        walk_directories(&walk, load_file);
    }
    strings_clear(&walk.directories);
    return NULL;
}

void prewarm_start(struct prewarm *prewarm, int mount_root)
{
    prewarm->root = mount_root;
    prewarm->started = pthread_create(&prewarm->thread, NULL, walk_mount, prewarm) == 0;
}

void prewarm_stop(struct prewarm *prewarm)
{
    prewarm->stopping = true;
    if (prewarm->started)
        pthread_join(prewarm->thread, NULL);
}
