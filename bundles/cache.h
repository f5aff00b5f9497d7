/* The cache of unpacked bundles: one file for each content and way of unpacking it, shared by all
 * of a user's sandboxes. */
#pragma once

#include "bundles/manifest.h"

#define CACHE_DIRECTORY "bundles"

struct cache_key {
    struct sha256 content;
    bool skip_unsafe;
    const char *charset; /* "" for the default */
};

/* Both give a read-only descriptor, which keeps the entry from eviction until cache_release(). */

/* -ENOENT if there is no sound entry. */
int cache_find(int cache, const struct cache_key *key);
/* Has `fill` write the entry into an empty file, unless another process is doing so: then it waits
 * for that one. A failure leaves nothing. */
typedef int cache_filler(void *context, int fd, struct error *error);
int cache_find_or_fill(int cache, const struct cache_key *key, cache_filler *fill, void *context,
                       struct error *error);

/* Closes *entry. */
void cache_release(int *entry);
/* Removes what killed processes left, then the least recently used entries past `limit` bytes. */
void cache_trim(int cache, uint64_t limit);
