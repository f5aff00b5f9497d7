/* Whether each path is still as the run left it, and whether what it held before can be had. */
#include "base/io.h"
#include "base/text.h"
#include "constraints/beneath.h"
#include "fs/record/git_index.h"
#include "fs/record/model.h"

#include <fcntl.h>
#include <string.h>

enum { BUFFER_SIZE = 64 * 1024 };

static bool has_same_bytes(int a, int b)
{
    char one[BUFFER_SIZE], other[BUFFER_SIZE];
    for (;;) {
        ssize_t size = io_read_full(a, one, sizeof(one));
        if (size < 0 || io_read_full(b, other, sizeof(other)) != size ||
            memcmp(one, other, (size_t)size) != 0)
            return false;
        if (size == 0)
            return true;
    }
}

static bool has_same_target(const struct changes *changes, const struct version *version, int fd)
{
    CLEANUP(extra_clear) struct extra old = {0};
    CLEANUP(extra_clear) struct extra now = {0};
    return version_read_extra(changes, version, &old) == 0 && old.bytes &&
           extra_read(fd, S_IFLNK, &now) == 0 && text_equal(old.bytes, now.bytes);
}

/* Whether someone has put back what was there before the run. `fd` is negative for no file. */
static bool is_back(struct changes *changes, const struct slot *slot, int fd,
                    const struct file_state *disk)
{
    const struct version *before = slot->before;
    if (!before || fd < 0)
        return !before && fd < 0;
    if (S_ISDIR(before->mode) && S_ISDIR(disk->mode))
        return !version_is_directory(slot->after) || before->base.stamp == disk->stamp;
    if (aliases_same(&changes->aliases, before->base.stamp, disk->stamp))
        return true;
    if (before->base.mode != disk->mode || before->base.size != disk->size)
        return false;
    if (!before->is_written && aliases_same(&changes->aliases, before->identity, disk->identity) &&
        before->base.mtime == disk->mtime && before->base.mtime_ns == disk->mtime_ns)
        return !slot->after;
    if (!S_ISREG(disk->mode))
        return S_ISLNK(disk->mode) && has_same_target(changes, before, fd);
    AUTO_CLOSE int old = version_open_content(changes, before);
    AUTO_CLOSE int now = old < 0 ? -1 : beneath_reopen(fd, O_RDONLY);
    return now >= 0 && has_same_bytes(old, now);
}

static bool is_as_left(struct changes *changes, struct slot *slot, const struct path *path, int fd,
                       const struct file_state *disk)
{
    struct version *after = slot->after;
    if (!after || fd < 0)
        return !after && fd < 0;
    if (after->is_lost)
        return false;
    if (!version_continues(changes, after, disk)) {
        uint64_t digest = git_index_may_be(path) ? git_index_digest(fd) : 0;
        return digest && aliases_same(&changes->aliases, after->left, digest);
    }
    if (after->is_unsettled) {
        after->is_unsettled = false;
        after->left = disk->stamp;
        after->mode = disk->mode;
    }
    return true;
}

static void compare_with_disk(struct changes *changes, struct slot *slot)
{
    struct path path;
    struct file_state disk = {0};
    slot_path(slot, &path);
    AUTO_CLOSE int fd = beneath_locate(changes->directory, &path);
    bool is_readable = fd >= 0 ? state_read(fd, &disk, NULL) == 0
                               : fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP;
    slot->disk_mode = disk.mode;
    slot->disk_identity = disk.identity;
    slot->disk_stamp = disk.stamp;
    slot->disk_changed_ns = disk.changed_ns;
    slot->is_as_left = is_readable && is_as_left(changes, slot, &path, fd, &disk);
    if (!slot_differs(changes, slot))
        slot->own = RESTORE_NOTHING;
    else if (!is_readable)
        slot->own = RESTORE_UNREADABLE;
    else if (!slot->is_as_left)
        slot->own = is_back(changes, slot, fd, &disk) ? RESTORE_NOTHING : RESTORE_CHANGED_SINCE;
}

/* Whether an earlier undo has put the file back here, as a copy. */
static bool holds_copy(struct changes *changes, const struct slot *slot)
{
    return slot->before && slot->after && !S_ISDIR(slot->before->mode) && slot->is_as_left &&
           !slot_differs(changes, slot);
}

/* Finds for each version a path that it had, and one that still has it. */
static void trace_versions(struct changes *changes)
{
    FOR_EACH_SLOT (slot, changes) {
        struct version *before = slot->before, *after = slot->after;
        if (before && (!before->was || before->was->own == RESTORE_NOTHING))
            before->was = slot;
        if (after && slot->is_as_left &&
            (after == before || (!after->now && slot->own != RESTORE_NOTHING)))
            after->now = slot;
    }
    FOR_EACH_SLOT (slot, changes)
        if (holds_copy(changes, slot) && !slot->before->now)
            slot->before->now = slot;
}

static enum restorability judge_source(const struct changes *changes, const struct version *version)
{
    if (!version)
        return RESTORE_READY;
    if (S_ISDIR(version->mode))
        return version->is_lost ? RESTORE_CHANGED_SINCE : RESTORE_READY;
    if (version->now && !version->is_written)
        return RESTORE_READY;
    if (S_ISREG(version->mode) && version->content.offset) {
        AUTO_CLOSE int fd = changes->unchecked ? -1 : version_open_content(changes, version);
        return changes->unchecked || fd >= 0 ? RESTORE_READY : RESTORE_NOT_SAVED;
    }
    if (S_ISFIFO(version->mode) || S_ISSOCK(version->mode) ||
        (S_ISLNK(version->mode) && version->extra.offset))
        return RESTORE_READY;
    /* A file that was only renamed has no copy, and someone else has it now. */
    return !version->is_written && !version->now && version->references > 1 ? RESTORE_CHANGED_SINCE
                                                                            : RESTORE_NOT_SAVED;
}

/* Whether a directory holds anything that the run did not leave there. */
static enum restorability judge_entries(const struct changes *changes, const struct slot *slot)
{
    struct path path;
    slot_path(slot, &path);
    AUTO_CLOSE int fd = beneath_open_directory(changes->directory, &path);
    CLEANUP(closedirp) DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return RESTORE_UNREADABLE;
    take_fd(&fd);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int result = path_push(&path, entry->d_name);
        if (result == -EINVAL)
            continue; /* . and .. */
        if (result < 0 || !slot_find(changes, path.text, path.length))
            return RESTORE_NOT_EMPTY;
        path_pop(&path);
    }
    return RESTORE_READY;
}

void inspect_slots(struct changes *changes)
{
    bool has_changes = false;
    FOR_EACH_SLOT (slot, changes) {
        slot->own = slot_differs(changes, slot) ? RESTORE_READY : RESTORE_NOTHING;
        slot->is_as_left = true;
        slot->disk_mode = slot->after ? slot->after->mode : 0;
        has_changes |= slot->own != RESTORE_NOTHING;
    }
    if (has_changes && !changes->unchecked)
        FOR_EACH_SLOT (slot, changes)
            compare_with_disk(changes, slot);
    trace_versions(changes);
    FOR_EACH_SLOT (slot, changes) {
        if (slot->own == RESTORE_READY)
            slot->own = judge_source(changes, slot->before);
        if (slot->own == RESTORE_READY && !changes->unchecked && S_ISDIR(slot->disk_mode) &&
            !version_is_directory(slot->before))
            slot->own = judge_entries(changes, slot);
    }
}
