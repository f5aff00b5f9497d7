/* Archives that no ordinary tool would make, and what the tests of this area share. */
#pragma once

#include "tests/support/harness.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct member {
    const char *name;
    const char *content;  /* a file's bytes or a link's target */
    mode_t mode;          /* 0 is a file with 644 */
    const char *original; /* of a hard link */
};

#define SYMLINK(name, target)                                                                      \
    {                                                                                              \
        name, target, S_IFLNK | 0777                                                               \
    }
#define HARD_LINK(name, first)                                                                     \
    {                                                                                              \
        name, .original = (first)                                                                  \
    }

/* A stored zip or a GNU tar, by the suffix. Names are written as they are. */
void write_archive(const char *path, const struct member *members);
#define archive_of(path, ...) write_archive(path, (const struct member[]){__VA_ARGS__, {0}})

/* Flips a bit in the first byte of `text` in the file. */
void corrupt(const char *path, const char *text);

/* Runs the script in the bundle b. */
#define in_bundle(source, script, ...)                                                             \
    inside(format("cd /cordon/bundles/b; %s", script), "--bundle", format("b=%s", source),         \
           ##__VA_ARGS__)
#define LIST "find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort"

#define CACHE "$HOME/.cache/cordon/bundles"
#define DELIVERIES "$HOME/.local/state/cordon/deliveries"
unsigned count_in(const char *directory);
/* Kills cordon and its helpers outright, and waits until they have let go of their locks. */
void crash_run(struct child child);
/* In a mount namespace where ./small is a file system of one mebibyte. */
struct result with_small_disk(const char *script);
