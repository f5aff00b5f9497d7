/* Records kept for files by identity, so that they follow renames. The caller locks. */
#pragma once

#include "base/hash.h"
#include "fs/store.h"

struct inode_key {
    uint64_t device, inode, birth;
};

/* The first member of each record. */
struct inode_record {
    struct hash_link link;
    struct inode_key key;
};

bool inodes_same(const struct store_stat *a, const struct store_stat *b);
void *inodes_find(const struct hash_table *table, const struct store_stat *file);
/* The file's record; a new one is `size` bytes, zeroed. NULL without memory. */
void *inodes_get(struct hash_table *table, const struct store_stat *file, size_t size);
void inodes_drop(struct hash_table *table, struct inode_record *record);
void inodes_clear(struct hash_table *table);
