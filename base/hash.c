#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { FIRST_BUCKET_COUNT = 64 };

static uint64_t secret[2] = {0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f};

/* If the kernel has no randomness yet, the constants above still give a working hash. */
__attribute__((constructor)) static void choose_secret(void)
{
    uint64_t chosen[2];
    if (getrandom(chosen, sizeof(chosen), GRND_NONBLOCK) == sizeof(chosen))
        memcpy(secret, chosen, sizeof(secret));
}

static uint64_t mix(uint64_t state, uint64_t word)
{
    __uint128_t product = (__uint128_t)(state ^ secret[0]) * (word ^ secret[1]);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t salt)
{
    uint64_t state = mix(salt, size);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at,
               size - at < sizeof(word) ? size - at : sizeof(word));
        state = mix(state, word);
    }
    return mix(state, state >> 32);
}

static struct hash_link **bucket(const struct hash_table *table, uint64_t hash)
{
    return &table->buckets[hash & (table->bucket_count - 1)];
}

static void push(struct hash_table *table, struct hash_link *link, uint64_t hash)
{
    link->next = *bucket(table, hash);
    *bucket(table, hash) = link;
    table->count++;
}

static int grow(struct hash_table *table, hash_function *hash_of)
{
    struct hash_table grown = {0};
    grown.bucket_count = table->bucket_count ? 2 * table->bucket_count : FIRST_BUCKET_COUNT;
    grown.buckets = calloc(grown.bucket_count, sizeof(struct hash_link *));
    if (!grown.buckets)
        return -ENOMEM;
    for (size_t i = 0; i < table->bucket_count; i++)
        for (struct hash_link *link = table->buckets[i], *next; link; link = next) {
            next = link->next;
            push(&grown, link, hash_of(link));
        }
    free(table->buckets);
    *table = grown;
    return 0;
}

int hash_add(struct hash_table *table, struct hash_link *link, hash_function *hash_of)
{
    /* A table that cannot grow only gets slower. */
    if (table->count >= table->bucket_count && grow(table, hash_of) < 0 && !table->buckets)
        return -ENOMEM;
    push(table, link, hash_of(link));
    return 0;
}

void hash_remove(struct hash_table *table, struct hash_link *link, uint64_t hash)
{
    struct hash_link **at = bucket(table, hash);
    while (*at != link)
        at = &(*at)->next;
    *at = link->next;
    table->count--;
}

struct hash_link *hash_chain(const struct hash_table *table, uint64_t hash)
{
    return table->buckets ? *bucket(table, hash) : NULL;
}

void hash_clear(struct hash_table *table, void (*release)(struct hash_link *link))
{
    for (size_t i = 0; release && i < table->bucket_count; i++)
        for (struct hash_link *link = table->buckets[i], *next; link; link = next) {
            next = link->next;
            release(link);
        }
    free(table->buckets);
    *table = (struct hash_table){0};
}
