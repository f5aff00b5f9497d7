/* The last bytes of guarded files that programs rewrite in place, by emptying them first. */
#include "base/text.h"
#include "fs/guard/git/internal.h"

#include <fcntl.h>
#include <string.h>

static int slot_of(const struct git_guard *git, const struct path *path)
{
    for (int i = 0; i < GIT_RECALL_SLOTS; i++)
        if (git->recalled[i].path && text_equal(git->recalled[i].path, path->text))
            return i;
    return -1;
}

static void clear(struct recalled *recalled)
{
    free(TAKE(recalled->path));
    content_clear(&recalled->content);
}

int recall_keep(struct git_guard *git, const struct path *path)
{
    AUTO_CONTENT struct content content = {0};
    int result = view_read(&(struct view){git}, path, GIT_SCRIPT_MAX_BYTES, &content);
    if (result < 0 || content.size == 0)
        return result;
    char *copy = strdup(path->text);
    if (!copy)
        return -ENOMEM;
    int slot = slot_of(git, path);
    if (slot < 0)
        slot = (int)(git->oldest_recalled++ % GIT_RECALL_SLOTS);
    clear(&git->recalled[slot]);
    git->recalled[slot] = (struct recalled){copy, {TAKE(content.bytes), content.size}};
    return 0;
}

const struct content *recall_find(const struct git_guard *git, const struct path *path)
{
    int slot = slot_of(git, path);
    return slot < 0 ? NULL : &git->recalled[slot].content;
}

void recall_drop(struct git_guard *git, const struct path *path)
{
    int slot = slot_of(git, path);
    if (slot >= 0)
        clear(&git->recalled[slot]);
}

int recall_restore(struct git_guard *git, const struct path *path)
{
    struct store *store = git->store;
    const struct content *content = recall_find(git, path);
    struct stat st;
    if (!content || view_stat(&(struct view){git}, path, &st) < 0 || st.st_size > 0)
        return 0;
    struct store_file *file = NULL;
    int result = store->ops->open(store, path, O_WRONLY, &file);
    if (result < 0)
        return result;
    ssize_t written = store->ops->write(store, file, content->bytes, content->size, 0);
    store->ops->close(store, file);
    return written < 0 ? (int)written : 0;
}

void recall_free(struct git_guard *git)
{
    for (size_t i = 0; i < GIT_RECALL_SLOTS; i++)
        clear(&git->recalled[i]);
}
