/* The file names that mean something to git, in any spelling that a case-folding disk accepts. */
#pragma once

#include "constraints/path.h"

enum git_name {
    GIT_NAME_ORDINARY,
    GIT_NAME_DOT_GIT,
    GIT_NAME_CONFIG,
    GIT_NAME_WORKTREE_CONFIG,
    GIT_NAME_HOOKS,
    /* From here on, the names that can make a git directory of the one that holds them. */
    GIT_NAME_HEAD,
    GIT_NAME_OBJECTS,
    GIT_NAME_REFS,
    GIT_NAME_WORKTREES,
    GIT_NAME_COMMONDIR,
};

enum git_name git_name_of(const char *name, size_t length);
enum git_name git_last_name(const struct path *path);
/* Of the directory that holds `path`. */
enum git_name git_parent_name(const struct path *path);

static inline bool git_name_shapes_directory(enum git_name name)
{
    return name >= GIT_NAME_HEAD;
}

/* Whether git keeps files of its own beneath this entry of a git directory. */
bool git_owns_entry(const char *name, size_t length);
