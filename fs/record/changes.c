#include "fs/record/changes.h"

#include "base/io.h"
#include "constraints/beneath.h"
#include "fs/record/budget.h"
#include "fs/record/trie.h"

#include <fcntl.h>
#include <string.h>

static int read_journals(struct changes *changes, const struct changes_source *source,
                         struct error *error)
{
    CLEANUP(trie_clear) struct trie trie = {changes};
    int result = aliases_load(&changes->aliases, source->runs, source->started_ns);
    if (result < 0)
        return error_system(error, result, "cannot read what later runs have noted");
    if (trie_replay(&trie, source, error) < 0)
        return error->number;
    return trie_flatten(&trie) < 0 ? error_no_memory(error) : 0;
}

int changes_load(const struct changes_source *source, struct changes **out, struct error *error)
{
    CLEANUP(changes_freep) struct changes *changes = malloc(sizeof(*changes));
    if (!changes)
        return error_no_memory(error);
    *changes = (struct changes){source->runs, source->directory, source->root, source->unchecked,
                                source->undo != NULL};
    if (read_journals(changes, source, error) < 0)
        return error_context(error, "run %s", source->id);
    inspect_slots(changes);
    ties_make(changes);
    changes_choose(changes, NULL);
    *out = TAKE(changes);
    return 0;
}

void changes_free(struct changes *changes)
{
    ARRAY_FOR_EACH (slot, &changes->sorted) {
        version_set(changes, &(*slot)->before, NULL);
        version_set(changes, &(*slot)->after, NULL);
        free(*slot);
    }
    free(changes->sorted.items);
    ARRAY_FOR_EACH (version, &changes->nameless)
        version_set(changes, version, NULL);
    free(changes->nameless.items);
    hash_clear(&changes->slots, NULL);
    hash_clear(&changes->versions, NULL);
    aliases_clear(&changes->aliases);
    strings_clear(&changes->sources);
    free(changes);
}

/* Both ends of a rename name each other. */
static bool is_renamed(const struct version *version)
{
    return version && version->was && version->now && version->was != version->now &&
           version->was->after != version && version->now->before != version;
}

static bool describe(const struct slot *slot, struct change *out)
{
    if (!slot || slot->status == RESTORE_NOTHING)
        return false;
    const struct version *before = slot->before, *after = slot->after;
    *out = (struct change){
        .path = slot->path,
        .old_mode = before ? before->base.mode : 0,
        .new_mode = after ? after->mode : 0,
        .status = slot->status,
        .failure = slot->failure,
        .moved_from = is_renamed(after) && after->now == slot ? after->was->path : NULL,
        .moved_to = is_renamed(before) && before->was == slot ? before->now->path : NULL,
        .repository = slot->repository ? slot->repository->path : NULL,
        .generated = budget_generated_prefix(slot->path),
        .is_readable = slot->own == RESTORE_READY || slot->own == RESTORE_NOT_EMPTY,
        .holds_changes = slot->holds_changes,
        .is_chosen = slot->is_chosen,
    };
    out->is_rewritten =
        !after || after->is_written || (before != after && (before || !out->moved_from));
    return true;
}

bool changes_next(const struct changes *changes, size_t *at, struct change *out)
{
    while (*at < changes->sorted.count)
        if (describe(changes->sorted.items[(*at)++], out))
            return true;
    return false;
}

bool changes_find(const struct changes *changes, const char *path, struct change *out)
{
    return describe(slot_find(changes, path, strlen(path)), out);
}

static int hand_over(struct extra *target, int result, char **out, size_t *size)
{
    if (result < 0 || !target->bytes)
        return result < 0 ? result : -ENODATA;
    *size = target->size;
    *out = TAKE(target->bytes);
    return 0;
}

static int read_whole(int fd, size_t limit, char **out, size_t *size)
{
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return fd < 0 ? fd : -errno;
    return (uint64_t)st.st_size > limit ? -EFBIG : io_read_to_end(fd, limit, out, size);
}

/* -ESTALE unless it is still what was inspected, so that nobody else's bytes pass for the run's. */
static int read_from_disk(const struct changes *changes, const struct slot *slot, size_t limit,
                          char **out, size_t *size)
{
    struct path path;
    struct file_state state;
    slot_path(slot, &path);
    AUTO_CLOSE int located = beneath_locate(changes->directory, &path);
    if (located < 0)
        return located;
    CLEANUP(extra_clear) struct extra content = {0};
    AUTO_CLOSE int fd = S_ISLNK(slot->disk_mode) ? -1 : beneath_reopen(located, O_RDONLY);
    int result = S_ISLNK(slot->disk_mode) ? extra_read(located, S_IFLNK, &content)
                                          : read_whole(fd, limit, &content.bytes, &content.size);
    if (result == 0 && (state_read(located, &state, NULL) < 0 || state.stamp != slot->disk_stamp))
        result = -ESTALE;
    return hand_over(&content, result, out, size);
}

int changes_read(const struct changes *changes, const char *path, bool old, size_t limit,
                 char **out, size_t *size)
{
    const struct slot *slot = slot_find(changes, path, strlen(path));
    const struct version *version = !slot ? NULL : old ? slot->before : slot->after;
    if (!version || (!old && !slot->is_as_left))
        return version ? -ESTALE : -ENOENT;
    if (!old || (version->now && !version->is_written))
        return read_from_disk(changes, old ? version->now : slot, limit, out, size);
    if (S_ISLNK(version->mode)) {
        CLEANUP(extra_clear) struct extra target = {0};
        return hand_over(&target, version_read_extra(changes, version, &target), out, size);
    }
    AUTO_CLOSE int fd = version_open_content(changes, version);
    return read_whole(fd, limit, out, size);
}
