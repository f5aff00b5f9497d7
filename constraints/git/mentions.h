/* The files that a setting makes git run or include. */
#pragma once

#include "constraints/git/config.h"

enum {
    GIT_INCLUDE_MAX_DEPTH = 10, /* git's own limit */
    /* For one repository. Files that include each other many times would take for ever. */
    GIT_INCLUDE_MAX_FILES = 256,
};

enum git_mention {
    GIT_MENTION_INCLUDE,  /* more configuration; relative to the file that says so */
    GIT_MENTION_HOOKS,    /* a directory of hooks; relative to where hooks run */
    GIT_MENTION_PROGRAM,  /* a word of a command that looks like a path; likewise */
    GIT_MENTION_TEMPLATE, /* a directory that is copied into each new repository */
};

typedef int git_mention_visitor(void *context, enum git_mention kind, const char *path);

/* Visits each, with "~/" replaced by `home` unless that is NULL. Returns the first result other
 * than 0. */
int git_mentions_of(const struct git_setting *setting, const char *home, git_mention_visitor *visit,
                    void *context);
