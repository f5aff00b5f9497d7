/* What may stand in a hooks directory although the sandbox wrote it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Every hook that git runs. Ends with NULL. */
extern const char *const git_hook_names[];

/* Git never runs a file of this name: *.sample and .gitignore. */
bool git_hook_is_inert(const char *name);
/* Whether git-lfs installs a hook of this name. */
bool git_hook_is_lfs_name(const char *name);
/* Whether the script does what git-lfs's own hook of that name does, and nothing else. */
bool git_hook_is_lfs_script(const char *name, const char *script, size_t size);
