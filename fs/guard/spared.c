#include "fs/guard/spared.h"

struct spared_file {
    struct inode_record record;
    off_t size;
    struct timespec modified, changed;
    bool revoked;
};

static uint64_t hash_path(const struct path *path)
{
    return hash_bytes(path->text, path->length, 0);
}

/* Racing threads can lose an entry, which only makes a rename to .env fail. */
void spared_note_path(struct spared *spared, const struct path *path)
{
    uint64_t hash = hash_path(path), moving = hash;
    atomic_uint_least64_t *row = spared->recent[hash % SPARED_RECENT_ROWS];
    for (size_t way = 0; way < SPARED_RECENT_WAYS; way++) {
        moving = atomic_exchange_explicit(&row[way], moving, memory_order_relaxed);
        if (moving == 0 || moving == hash)
            break;
    }
}

static bool find_path(struct spared *spared, const struct path *path, bool forget)
{
    uint64_t hash = hash_path(path);
    atomic_uint_least64_t *row = spared->recent[hash % SPARED_RECENT_ROWS];
    bool found = false;
    for (size_t way = 0; way < SPARED_RECENT_WAYS; way++) {
        if (atomic_load_explicit(&row[way], memory_order_relaxed) != hash)
            continue;
        found = true;
        if (forget)
            atomic_store_explicit(&row[way], 0, memory_order_relaxed);
    }
    return found;
}

void spared_forget_path(struct spared *spared, const struct path *path)
{
    (void)find_path(spared, path, true);
}

bool spared_has_path(struct spared *spared, const struct path *path)
{
    return find_path(spared, path, false);
}

bool spared_is_full(const struct spared *spared)
{
    return spared->files.count >= SPARED_MAX_FILES;
}

void spared_record(struct spared *spared, const struct store_stat *file)
{
    struct spared_file *known = spared_is_full(spared)
                                    ? inodes_find(&spared->files, file)
                                    : inodes_get(&spared->files, file, sizeof(*known));
    if (!known)
        return;
    known->revoked = false;
    known->size = file->st.st_size;
    known->modified = file->st.st_mtim;
    known->changed = file->st.st_ctim;
}

bool spared_knows(const struct spared *spared, const struct store_stat *file)
{
    const struct spared_file *known = inodes_find(&spared->files, file);
    return known && !known->revoked;
}

bool spared_is_revoked(const struct spared *spared, const struct store_stat *file)
{
    const struct spared_file *known = inodes_find(&spared->files, file);
    return known && known->revoked;
}

void spared_revoke(struct spared *spared, const struct store_stat *file)
{
    struct spared_file *known = inodes_find(&spared->files, file);
    if (known)
        known->revoked = true;
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool spared_verify(struct spared *spared, const struct store_stat *file)
{
    struct spared_file *known = inodes_find(&spared->files, file);
    if (!known)
        return false;
    known->revoked |= known->size != file->st.st_size ||
                      !same_time(known->modified, file->st.st_mtim) ||
                      !same_time(known->changed, file->st.st_ctim);
    return !known->revoked;
}

void spared_forget(struct spared *spared, const struct store_stat *file)
{
    struct spared_file *known = inodes_find(&spared->files, file);
    if (known)
        inodes_drop(&spared->files, &known->record);
}

void spared_carry_over(struct spared *spared, const struct store_stat *before,
                       const struct store_stat *after)
{
    if (inodes_same(before, after) && before->st.st_size == after->st.st_size &&
        same_time(before->st.st_mtim, after->st.st_mtim))
        spared_record(spared, after);
    else
        spared_revoke(spared, before);
}
