#include "fs/record/model.h"

#include "base/text.h"
#include "fs/record/journal.h"
#include "fs/record/layout.h"
#include "fs/record/saved.h"

#include <fcntl.h>
#include <string.h>

static uint64_t hash_version(const struct hash_link *link)
{
    return ((const struct version *)link)->identity;
}

struct version *version_find(struct changes *changes, uint64_t identity)
{
    identity = aliases_root(&changes->aliases, identity);
    struct hash_link *link = hash_chain(&changes->versions, identity);
    while (link && hash_version(link) != identity)
        link = link->next;
    return (struct version *)link;
}

static void unindex(struct changes *changes, struct version *version)
{
    if (version && version->is_indexed) {
        hash_remove(&changes->versions, &version->link, version->identity);
        version->is_indexed = false;
    }
}

int version_identify(struct changes *changes, struct version *version, uint64_t identity)
{
    identity = aliases_root(&changes->aliases, identity);
    if (version->is_indexed && version->identity == identity)
        return 0;
    unindex(changes, version);
    unindex(changes, version_find(changes, identity));
    version->identity = identity;
    version->is_indexed = hash_add(&changes->versions, &version->link, hash_version) == 0;
    return version->is_indexed ? 0 : -ENOMEM;
}

struct version *version_new(struct changes *changes, const struct file_state *base)
{
    struct version *version = malloc(sizeof(*version));
    if (version)
        *version = (struct version){.identity = base->identity,
                                    .base = *base,
                                    .left = base->stamp,
                                    .since_ns = changes->latest_ns,
                                    .mode = base->mode};
    return version;
}

void version_set(struct changes *changes, struct version **holder, struct version *version)
{
    struct version *old = *holder;
    *holder = version;
    if (version)
        version->references++;
    if (old && --old->references == 0) {
        unindex(changes, old);
        if (old->carried_extra)
            extra_clear(old->carried_extra);
        free(old->carried_extra);
        free(old);
    }
}

bool version_continues(struct changes *changes, const struct version *version,
                       const struct file_state *state)
{
    if ((version->mode ^ state->mode) & S_IFMT)
        return false;
    if (version->is_implied)
        return true;
    if (version->is_unsettled &&
        aliases_same(&changes->aliases, version->identity, state->identity))
        return true;
    if (S_ISDIR(state->mode))
        return version->left == state->stamp;
    return version->left && aliases_same(&changes->aliases, version->left, state->stamp);
}

struct version *version_recognize(struct changes *changes, const struct file_state *state)
{
    struct version *version = S_ISDIR(state->mode) ? NULL : version_find(changes, state->identity);
    /* A copy that an undo made shares its aliases with a file that may still be elsewhere. */
    if (!version || (version->is_made && version->inode != state->identity))
        return NULL;
    return version_continues(changes, version, state) ? version : NULL;
}

uint64_t version_hash_time(int64_t seconds, uint32_t nanoseconds)
{
    return state_hash(&seconds, sizeof(seconds), nanoseconds) | 1;
}

static int open_in_source(const struct changes *changes, struct entry_place place, const char *name,
                          int flags)
{
    AUTO_FREE char *path = text_format("%s/%s", changes->sources.items[place.source], name);
    return path ? or_errno(openat(changes->runs, path, flags | O_NOFOLLOW | O_CLOEXEC)) : -ENOMEM;
}

int version_open_content(const struct changes *changes, const struct version *version)
{
    struct entry_place place = version->content;
    if (!place.offset)
        return -ENOENT;
    AUTO_CLOSE int located =
        open_in_source(changes, place, layout_saved(changes->root, place.offset).text, O_PATH);
    struct stat st;
    if (located < 0 || fstat(located, &st) < 0)
        return located < 0 ? located : -errno;
    if (st.st_size != version->base.size ||
        (version->moved_time &&
         version->moved_time != version_hash_time(st.st_mtime, (uint32_t)st.st_mtim.tv_nsec)))
        return -ESTALE;
    return saved_open_anyway(located);
}

static int read_moved_extra(const struct changes *changes, const struct version *version,
                            struct extra *out)
{
    AUTO_CLOSE int fd = version_open_content(changes, version);
    return fd < 0 ? fd : saved_read_extra(fd, out);
}

int version_read_extra(const struct changes *changes, const struct version *version,
                       struct extra *out)
{
    if (version->has_moved_extra)
        return read_moved_extra(changes, version, out);
    const struct extra *carried = version->carried_extra;
    if (carried) {
        out->bytes = malloc(carried->size);
        if (!out->bytes)
            return -ENOMEM;
        out->size = carried->size;
        memcpy(out->bytes, carried->bytes, out->size);
        return 0;
    }
    if (!version->extra.offset)
        return version->knows_extra ? 0 : -ENODATA;
    AUTO_CLOSE int fd =
        open_in_source(changes, version->extra, layout_journal(changes->root).text, O_RDONLY);
    return fd < 0 ? fd : journal_read_extra(fd, version->extra.offset, out);
}

static uint64_t hash_slot(const struct hash_link *link)
{
    const struct slot *slot = (const struct slot *)link;
    return hash_bytes(slot->path, strlen(slot->path), 0);
}

struct slot *slot_find(const struct changes *changes, const char *path, size_t length)
{
    for (struct hash_link *link = hash_chain(&changes->slots, hash_bytes(path, length, 0)); link;
         link = link->next) {
        struct slot *slot = (struct slot *)link;
        if (strncmp(slot->path, path, length) == 0 && !slot->path[length])
            return slot;
    }
    return NULL;
}

struct slot *slot_get(struct changes *changes, const struct path *path)
{
    struct slot *slot = slot_find(changes, path->text, path->length);
    if (slot)
        return slot;
    slot = calloc(1, sizeof(*slot) + path->length + 1);
    if (!slot || ARRAY_PUSH(&changes->sorted, slot) < 0) {
        free(slot);
        return NULL;
    }
    memcpy(slot->path, path->text, path->length);
    return hash_add(&changes->slots, &slot->link, hash_slot) < 0 ? NULL : slot;
}

void slot_path(const struct slot *slot, struct path *out)
{
    out->length = (size_t)(stpcpy(out->text, slot->path) - out->text);
}

const char *slot_name(const struct slot *slot)
{
    const char *slash = strrchr(slot->path, '/');
    return slash ? slash + 1 : slot->path;
}

bool slot_differs(struct changes *changes, const struct slot *slot)
{
    const struct version *before = slot->before, *after = slot->after;
    if (!before || !after)
        return before != after;
    if (((before->mode ^ after->mode) & S_IFMT) || after->is_unsettled)
        return true;
    if (S_ISDIR(before->mode))
        return !before->is_implied && !after->is_implied &&
               (before->base.stamp != after->left || before->base.mode != after->mode);
    /* Where times are coarse, a write may leave the stamp as it was. */
    if (before->base.stamp == after->left)
        return before == after && before->is_written;
    return !after->left || !aliases_same(&changes->aliases, before->base.stamp, after->left);
}

struct slot *slot_leader(struct slot *slot)
{
    while (slot->tie) {
        if (slot->tie->tie)
            slot->tie = slot->tie->tie;
        slot = slot->tie;
    }
    return slot;
}
