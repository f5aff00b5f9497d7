#include "constraints/git/names.h"

#include "base/cleanup.h"
#include "constraints/fold.h"

#include <string.h>

static const char *const NAMES[] = {
    [GIT_NAME_DOT_GIT] = ".git",
    [GIT_NAME_CONFIG] = "config",
    [GIT_NAME_WORKTREE_CONFIG] = "config.worktree",
    [GIT_NAME_HOOKS] = "hooks",
    [GIT_NAME_HEAD] = "head",
    [GIT_NAME_OBJECTS] = "objects",
    [GIT_NAME_REFS] = "refs",
    [GIT_NAME_WORKTREES] = "worktrees",
    [GIT_NAME_COMMONDIR] = "commondir",
};

/* A bare repository may also hold working trees, so not everything in it is git's. */
static const char *const OWN_ENTRIES[] = {
    "branches",
    "hooks",
    "info",
    "lfs",
    "logs",
    "lost-found",
    "modules",
    "objects",
    "rebase-apply",
    "refs",
    "reftable",
    "remotes",
    "rr-cache",
    "sequencer",
    "worktrees",
    "rebase-merge",
    "notes_merge_worktree",
};

enum git_name git_name_of(const char *name, size_t length)
{
    /* Asked of every name of every write, and most end here. */
    if (length == 0 || (!(name[0] & 0x80) && !strchr(".chorw", fold_byte((unsigned char)name[0]))))
        return GIT_NAME_ORDINARY;
    for (size_t i = GIT_NAME_ORDINARY + 1; i < COUNT_OF(NAMES); i++)
        if (fold_equal(name, length, NAMES[i]))
            return (enum git_name)i;
    return GIT_NAME_ORDINARY;
}

static enum git_name name_before(const char *start, const char *end)
{
    const char *slash = memrchr(start, '/', (size_t)(end - start));
    const char *name = slash ? slash + 1 : start;
    return git_name_of(name, (size_t)(end - name));
}

enum git_name git_last_name(const struct path *path)
{
    return name_before(path->text, path->text + path->length);
}

enum git_name git_parent_name(const struct path *path)
{
    const char *name = path_name(path);
    return name == path->text ? GIT_NAME_ORDINARY : name_before(path->text, name - 1);
}

bool git_owns_entry(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(OWN_ENTRIES); i++)
        if (fold_equal(name, length, OWN_ENTRIES[i]))
            return true;
    return false;
}
