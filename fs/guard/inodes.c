#include "fs/guard/inodes.h"

#include <string.h>

static struct inode_key key_of(const struct store_stat *file)
{
    return (struct inode_key){file->st.st_dev, file->st.st_ino, file->birth};
}

static bool same_key(struct inode_key a, struct inode_key b)
{
    return a.device == b.device && a.inode == b.inode && a.birth == b.birth;
}

static uint64_t hash_key(struct inode_key key)
{
    return hash_bytes(&key, sizeof(key), 0);
}

static uint64_t hash_record(const struct hash_link *link)
{
    return hash_key(((const struct inode_record *)link)->key);
}

bool inodes_same(const struct store_stat *a, const struct store_stat *b)
{
    return same_key(key_of(a), key_of(b));
}

void *inodes_find(const struct hash_table *table, const struct store_stat *file)
{
    struct inode_key key = key_of(file);
    for (struct hash_link *link = hash_chain(table, hash_key(key)); link; link = link->next)
        if (same_key(((struct inode_record *)link)->key, key))
            return link;
    return NULL;
}

void *inodes_get(struct hash_table *table, const struct store_stat *file, size_t size)
{
    struct inode_record *record = inodes_find(table, file);
    if (record)
        return record;
    record = calloc(1, size);
    if (!record)
        return NULL;
    record->key = key_of(file);
    if (hash_add(table, &record->link, hash_record) < 0) {
        free(record);
        return NULL;
    }
    return record;
}

void inodes_drop(struct hash_table *table, struct inode_record *record)
{
    hash_remove(table, &record->link, hash_key(record->key));
    free(record);
}

static void free_record(struct hash_link *link)
{
    free(link);
}

void inodes_clear(struct hash_table *table)
{
    hash_clear(table, free_record);
}
