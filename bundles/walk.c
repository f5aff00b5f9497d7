#include "bundles/walk.h"

#include "base/array.h"

#include <string.h>

struct walk {
    const struct walker *walker;
    struct path path;
    ARRAY(struct strings) levels; /* the names still to visit, the next one last */
};

static void walk_clear(struct walk *walk)
{
    ARRAY_FOR_EACH (level, &walk->levels)
        strings_clear(level);
    free(walk->levels.items);
}

static int collect(void *context, const struct store_entry *entry)
{
    return strings_add(context, entry->name);
}

static int by_name_reversed(const void *a, const void *b)
{
    return strcmp(*(char *const *)b, *(char *const *)a);
}

static int enter(struct walk *walk, struct error *error)
{
    if (ARRAY_PUSH(&walk->levels, (struct strings){0}) < 0)
        return error_no_memory(error);
    struct strings *names = &walk->levels.items[walk->levels.count - 1];
    struct store *store = walk->walker->store;
    int result = store->ops->list(store, &walk->path, collect, names);
    if (result < 0)
        return error_system(error, result, "cannot list it");
    if (names->count > 0)
        qsort(names->items, names->count, sizeof(*names->items), by_name_reversed);
    return 0;
}

static int leave(struct walk *walk, struct error *error)
{
    const struct walker *walker = walk->walker;
    if (walker->leave && walker->leave(walker->context, &walk->path, error) < 0)
        return error->number;
    strings_clear(&walk->levels.items[--walk->levels.count]);
    path_pop(&walk->path);
    return 0;
}

static int step(struct walk *walk, struct error *error)
{
    const struct walker *walker = walk->walker;
    struct strings *names = &walk->levels.items[walk->levels.count - 1];
    if (names->count == 0)
        return leave(walk, error);
    AUTO_FREE char *name = names->items[--names->count];
    if (path_push(&walk->path, name) < 0)
        return error_refuse(error, "path_too_long", "it holds a path of over %d bytes",
                            PATH_MAX - 1);
    struct store_stat status;
    int result = walker->store->ops->stat(walker->store, &walk->path, &status);
    if (result < 0)
        return error_system(error, result, "cannot examine it");
    result = walker->visit(walker->context, &walk->path, &status.st, error);
    if (result < 0)
        return result;
    if (S_ISDIR(status.st.st_mode) && result != WALK_PRUNE)
        return enter(walk, error);
    path_pop(&walk->path);
    return 0;
}

int walk_store(const struct walker *walker, struct error *error)
{
    CLEANUP(walk_clear) struct walk walk = {walker};
    int result = enter(&walk, error);
    while (result == 0 && walk.levels.count > 0)
        result = step(&walk, error);
    return result < 0 ? error_context(error, "'%.300s'", walk.path.length ? walk.path.text : ".")
                      : 0;
}
