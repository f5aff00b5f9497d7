/* Matches many gitignore patterns at once, one name at a time. A pattern is a run of steps, one for
 * each name in it, and a directory's state is the set of steps that its entries are tried against.
 * So nothing backtracks across names, and equal states mean equal matches all the way down. */
#pragma once

#include "constraints/path.h"

#include <stdint.h>

/* Names in all patterns together. States live on the stack, at a bit a step. */
enum { MATCHER_MAX_STEPS = 16384 };

struct matcher;

/* Only matcher_copy_state() copies one cheaply. */
struct matcher_state {
    uint64_t steps[MATCHER_MAX_STEPS / 64];
};

struct matcher_name {
    const char *text;
    size_t length;
    bool is_directory;
    /* Whether this pattern may match in another letter case. Asked only where that decides. */
    bool (*folds)(void *context, size_t tag);
    /* Called with the tag of each pattern that the name completes. */
    void (*matched)(void *context, size_t tag);
    /* Called for each pattern that spells this directory out, on its way to something beneath. */
    void (*entered)(void *context, size_t tag);
    void *context;
};

struct matcher *matcher_new(void);
void matcher_free(struct matcher *matcher);

/* -EINVAL, with *problem set, for a pattern that is malformed or past a limit. A failure adds
 * nothing. */
int matcher_add(struct matcher *matcher, const char *pattern, size_t tag, const char **problem);
/* Matches this one path, which is not the root. -E2BIG past MATCHER_MAX_STEPS. */
int matcher_add_path(struct matcher *matcher, const struct path *path, size_t tag);

/* The root's state. */
void matcher_start(const struct matcher *matcher, struct matcher_state *state);
/* Turns a directory's state into that of its entry `name`. */
void matcher_step(const struct matcher *matcher, struct matcher_state *state,
                  const struct matcher_name *name);
void matcher_copy_state(const struct matcher *matcher, struct matcher_state *to,
                        const struct matcher_state *from);
bool matcher_same_state(const struct matcher *matcher, const struct matcher_state *a,
                        const struct matcher_state *b);
