#include "fs/guard/own_files.h"

#include "fs/guard/inode_marks.h"

struct own_file {
    struct inode_record record;
    off_t size;
    struct timespec modified, changed;
    bool revoked;
    bool is_under_rule; /* elsewhere, the sandbox's own edits leave the stamp behind */
};

static uint64_t hash_path(const struct path *path)
{
    return hash_bytes(path->text, path->length, 0);
}

/* Racing threads can lose an entry, which only makes a rename to .env fail. */
void own_files_note_path(struct own_files *own, const struct path *path)
{
    uint64_t hash = hash_path(path), moving = hash;
    atomic_uint_least64_t *row = own->recent[hash % OWN_RECENT_ROWS];
    for (size_t way = 0; way < OWN_RECENT_WAYS; way++) {
        moving = atomic_exchange_explicit(&row[way], moving, memory_order_relaxed);
        if (moving == 0 || moving == hash)
            break;
    }
}

static bool find_path(struct own_files *own, const struct path *path, bool forget)
{
    uint64_t hash = hash_path(path);
    atomic_uint_least64_t *row = own->recent[hash % OWN_RECENT_ROWS];
    bool found = false;
    for (size_t way = 0; way < OWN_RECENT_WAYS; way++) {
        if (atomic_load_explicit(&row[way], memory_order_relaxed) != hash)
            continue;
        found = true;
        if (forget)
            atomic_store_explicit(&row[way], 0, memory_order_relaxed);
    }
    return found;
}

void own_files_forget_path(struct own_files *own, const struct path *path)
{
    (void)find_path(own, path, true);
}

bool own_files_has_path(struct own_files *own, const struct path *path)
{
    return find_path(own, path, false);
}

bool own_files_is_full(const struct own_files *own)
{
    return own->files.count >= OWN_MAX_FILES;
}

void own_files_record(struct own_files *own, const struct store_stat *file)
{
    struct own_file *known = own_files_is_full(own) ? inodes_find(&own->files, file)
                                                    : inodes_get(&own->files, file, sizeof(*known));
    if (!known)
        return;
    known->revoked = false;
    known->size = file->st.st_size;
    known->modified = file->st.st_mtim;
    known->changed = file->st.st_ctim;
}

void own_files_keep(struct own_files *own, const struct store_stat *file)
{
    own_files_record(own, file);
    inode_marks_set(own->marks, file);
}

void own_files_place(struct own_files *own, const struct store_stat *file, bool is_under_rule)
{
    struct own_file *known = inodes_find(&own->files, file);
    if (known)
        known->is_under_rule = is_under_rule;
}

bool own_files_knows(const struct own_files *own, const struct store_stat *file)
{
    const struct own_file *known = inodes_find(&own->files, file);
    return known && !known->revoked;
}

bool own_files_is_revoked(const struct own_files *own, const struct store_stat *file)
{
    const struct own_file *known = inodes_find(&own->files, file);
    return known && known->revoked;
}

void own_files_revoke(struct own_files *own, const struct store_stat *file)
{
    struct own_file *known = inodes_find(&own->files, file);
    if (known)
        known->revoked = true;
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool same_content(const struct own_file *known, const struct store_stat *file)
{
    return known->size == file->st.st_size && same_time(known->modified, file->st.st_mtim);
}

bool own_files_verify(struct own_files *own, const struct store_stat *file)
{
    struct own_file *known = inodes_find(&own->files, file);
    if (known)
        known->revoked |=
            !same_content(known, file) || !same_time(known->changed, file->st.st_ctim);
    if ((!known || known->revoked) && inode_marks_has(own->marks, file))
        own_files_record(own, file);
    return own_files_knows(own, file);
}

bool own_files_verify_nameless(struct own_files *own, const struct store_stat *file)
{
    struct own_file *known = inodes_find(&own->files, file);
    if (!known || !known->is_under_rule)
        return false;
    known->revoked |= !same_content(known, file);
    return !known->revoked;
}

void own_files_forget(struct own_files *own, const struct store_stat *file)
{
    struct own_file *known = inodes_find(&own->files, file);
    if (known)
        inodes_drop(&own->files, &known->record);
    inode_marks_clear(own->marks, file);
}

void own_files_carry_over(struct own_files *own, const struct store_stat *before,
                          const struct store_stat *after)
{
    if (inodes_same(before, after) && before->st.st_size == after->st.st_size &&
        same_time(before->st.st_mtim, after->st.st_mtim))
        own_files_keep(own, after);
    else
        own_files_revoke(own, before);
}
