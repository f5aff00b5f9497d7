/* The journal knows only the names that the run used. If a file lost one and has others, an undo
 * looks for them, so that the name comes back as a link to the same file, and so that what was
 * written through the lost name is taken back. */
#include "fs/record/model.h"
#include "fs/walk.h"

struct search {
    struct changes *changes;
    size_t wanted;
};

static int visit(void *context, const struct walk_entry *entry, struct error *error)
{
    struct search *search = context;
    struct changes *changes = search->changes;
    struct file_state state;
    if (S_ISDIR(entry->st.st_mode) ||
        state_read_path(changes->directory, entry->path, &state, NULL) < 0)
        return 0;
    struct version *version = version_find(changes, state.identity);
    if (!version || !version->has_other_names || version->is_made ||
        !version_continues(changes, version, &state) ||
        slot_find(changes, entry->path->text, entry->path->length))
        return 0;
    struct slot *slot = slot_get(changes, entry->path);
    if (!slot)
        return error_no_memory(error);
    version_set(changes, &slot->before, version);
    version_set(changes, &slot->after, version);
    slot->since_ns = version->since_ns;
    version->has_other_names = false;
    return --search->wanted == 0 ? WALK_STOP : 0;
}

int links_find(struct changes *changes)
{
    struct search search = {changes};
    FOR_EACH_SLOT (slot, changes)
        search.wanted +=
            slot->before && slot->before->has_other_names && slot_differs(changes, slot);
    ARRAY_FOR_EACH (version, &changes->nameless)
        search.wanted += (*version)->has_other_names;
    if (search.wanted == 0)
        return 0;
    CLEANUP(guard_freep) struct guard *guard = NULL;
    struct error error;
    int result = guard_for_directory(changes->directory, GUARD_READ_ONLY, NULL, -1, &guard);
    return result
               ?: walk_tree(&(struct walker){guard, .context = &search, .visit = visit,
                                             .passes_over = walk_anyway},
                            &error);
}
