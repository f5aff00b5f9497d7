/* The allow-list: settings that cannot make git run a program, or use a file of the host's. */
#pragma once

#include "constraints/git/config.h"

enum git_key_verdict {
    GIT_KEY_HARMLESS,
    GIT_KEY_UNLISTED,
    GIT_KEY_BAD_VALUE, /* the key is listed, but not with this value or subsection */
    GIT_KEY_WORKTREE,  /* core.worktree, which is harmless if it leads to the right place */
};

enum git_key_verdict git_key_judge(const struct git_setting *setting);
