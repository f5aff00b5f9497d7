/* An intrusive hash table: an entry costs one pointer in its owner and about one in the table.
 * A zeroed table is empty. The caller compares keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

struct hash_link {
    struct hash_link *next;
};

struct hash_table {
    struct hash_link **buckets;
    size_t bucket_count, count;
};

/* Gives the hash that an entry was added under, for when the table grows. */
typedef uint64_t hash_function(const struct hash_link *link);

/* Keyed anew in each process, so that chosen names cannot pile up in one bucket. */
uint64_t hash_bytes(const void *bytes, size_t size, uint64_t salt);

int hash_add(struct hash_table *table, struct hash_link *link, hash_function *hash_of);
void hash_remove(struct hash_table *table, struct hash_link *link, uint64_t hash);
/* The chain, through ->next, that holds every entry with this hash, among others. */
struct hash_link *hash_chain(const struct hash_table *table, uint64_t hash);
/* Calls `release`, if given, on each entry, and empties the table. */
void hash_clear(struct hash_table *table, void (*release)(struct hash_link *link));
