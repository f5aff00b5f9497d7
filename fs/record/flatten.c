/* From the tree to a sorted list of paths. The journal has one entry for a directory that was
 * renamed; here, each file that came along becomes a change of its own. */
#include "base/text.h"
#include "constraints/beneath.h"
#include "fs/record/trie.h"

#include <string.h>

static bool was_moved(const struct node *node, const struct path *path)
{
    return version_is_directory(node->version) && node->origin &&
           !text_equal(node->origin->path, path->text);
}

/* Adds an entry of a renamed directory that the run never touched. */
static int add_carried(struct trie *trie, struct node *parent, const struct path *path)
{
    struct changes *changes = trie->changes;
    struct file_state state;
    int64_t born_ns;
    if (state_read_path(changes->directory, path, &state, &born_ns) < 0)
        return 0;
    struct path origin;
    bool is_carried = trie_find_origin(trie, parent, path, &state, &origin) &&
                      (!S_ISDIR(state.mode) || born_ns <= trie_moved_ns(parent) ||
                       aliases_know(&changes->aliases, state.identity));
    struct node *node = trie_add(trie, parent, path_name(path));
    struct version *version = is_carried ? version_recognize(changes, &state) : NULL;
    if (!version)
        version = node ? version_new(changes, &state) : NULL;
    if (!node || !version)
        return -ENOMEM;
    version_set(changes, &node->version, version);
    if (!is_carried) {
        /* Someone else's. It shows as the run's, and changed since, so that it is named. */
        version->is_made = true;
        version->left = 0;
        return 0;
    }
    node->origin = slot_get(changes, &origin);
    if (!node->origin)
        return -ENOMEM;
    version_set(changes, &node->origin->before, version->is_made ? NULL : version);
    node->origin->since_ns = version->since_ns = trie_moved_ns(parent);
    return version_find(changes, state.identity)
               ? 0
               : version_identify(changes, version, state.identity);
}

/* Whether it is the very directory that the run moved, or one that an undo has put in its place. */
static bool is_original(struct changes *changes, struct version *version,
                        const struct file_state *state)
{
    if (!version->is_implied)
        return aliases_same(&changes->aliases, version->identity, state->identity);
    version->is_implied = false;
    version->identity = state->identity;
    version->base = *state;
    version->left = state->stamp;
    version->mode = state->mode;
    return true;
}

/* For a directory that may have to be made anew, and that no entry has described. */
static int carry_extra(struct version *version, int fd)
{
    CLEANUP(extra_clear) struct extra extra = {0};
    if (version->knows_extra || extra_read(fd, S_IFDIR, &extra) < 0)
        return 0;
    version->knows_extra = true;
    if (extra.size == 0)
        return 0;
    version->carried_extra = malloc(sizeof(extra));
    if (!version->carried_extra)
        return -ENOMEM;
    *version->carried_extra = extra;
    extra = (struct extra){0};
    return 0;
}

static int add_all_carried(struct trie *trie, struct node *node, struct path *path)
{
    struct changes *changes = trie->changes;
    struct file_state state;
    int result = state_read_path(changes->directory, path, &state, NULL);
    node->version->is_lost = result == -ENOENT || (result == 0 && !S_ISDIR(state.mode));
    if (result < 0 || node->version->is_lost)
        return 0;
    bool is_other = !is_original(changes, node->version, &state);
    AUTO_CLOSE int fd = beneath_open_directory(changes->directory, path);
    CLEANUP(closedirp) DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return 0; /* inspect.c will find the same */
    result = carry_extra(node->version, take_fd(&fd));
    for (const struct dirent *entry; result == 0 && (entry = readdir(directory));) {
        if (trie_child(trie, node, entry->d_name) || path_push(path, entry->d_name) < 0)
            continue;
        node->version->is_lost |= is_other;
        result = is_other ? 0 : add_carried(trie, node, path);
        path_pop(path);
    }
    return result;
}

static int by_path(const void *a, const void *b)
{
    return strcmp((*(struct slot *const *)a)->path, (*(struct slot *const *)b)->path);
}

int trie_flatten(struct trie *trie)
{
    struct changes *changes = trie->changes;
    struct path path;
    path_set_root(&path);
    for (struct node *node = &trie->root; node; node = trie_next(&trie->root, node, &path)) {
        struct slot *slot = slot_get(changes, &path);
        if (!slot)
            return -ENOMEM;
        version_set(changes, &slot->after, node->version);
        node->version->has_other_names = false;
        slot->holds_carried = was_moved(node, &path);
        if (!changes->unchecked && slot->holds_carried && add_all_carried(trie, node, &path) < 0)
            return -ENOMEM;
    }
    bool needs_links = changes->is_for_undo || (!changes->unchecked && changes->nameless.count > 0);
    if (needs_links && links_find(changes) < 0)
        return -ENOMEM;
    qsort(changes->sorted.items, changes->sorted.count, sizeof(struct slot *), by_path);
    FOR_EACH_SLOT (slot, changes) {
        size_t length = (size_t)(slot_name(slot) - slot->path);
        if (*slot->path)
            slot->parent = slot_find(changes, slot->path, length - (length > 0));
    }
    return 0;
}
