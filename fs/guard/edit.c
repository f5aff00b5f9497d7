/* Opening files, and changing their content and attributes. */
#include "fs/guard/internal.h"

#include <fcntl.h>
#include <string.h>

struct edit {
    struct request request;
    struct subject subject; /* its path is NULL for a file without a name */
    struct store_file *file;
    int64_t reserved; /* of the write limit */
};

static void edit_end(struct edit *edit)
{
    request_end(&edit->request);
}
#define AUTO_EDIT CLEANUP(edit_end)

/* Only then does the edit of a file with no name need the guard's lock. */
static bool is_own_nameless(struct guard *guard, struct store_file *file)
{
    AUTO_REQUEST struct request request = request_begin_reading(guard, "write", NULL);
    struct subject subject;
    return judge_nameless(&request, file, &subject) == 0 && subject.is_own;
}

/* Judges the operation. Where the file's size matters, subject.file is filled. */
static int edit_permit(struct edit *edit, struct git_operation *operation)
{
    struct request *request = &edit->request;
    struct subject *subject = &edit->subject;
    struct guard *guard = request->guard;
    const struct path *path = operation->path;
    if (guard_is_read_only(guard))
        return -EROFS;

    int result = 0;
    if (path) {
        request_lock_file(request, path);
        result = edit->file || operation->action == GIT_OPEN_WRITE
                     ? judge_named(request, path, false, edit->file, subject)
                     : judge_existing(request, path, subject);
        if (result == 0)
            result = request_require(request, subject, VERDICT_ALLOW);
    } else if (edit->file && is_own_nameless(guard, edit->file)) {
        result = judge_nameless(request, edit->file, subject);
    }
    operation->mode = subject->has_stat ? subject->file.st.st_mode : S_IFREG;
    /* A write through a descriptor of the host's file cannot be held. */
    bool is_private = guard->versions && edit->file && versions_is_private(edit->file);
    operation->holdable = guard->versions && path && !subject->ruling.env_name &&
                          operation->action != GIT_WRITE && operation->action != GIT_ALLOCATE;
    if (result == 0 && path && operation->action != GIT_OPEN_WRITE && !is_private)
        result = request_ask_git(request, operation);
    if (result == 0 && request->guard->quota.limit)
        result = judge_stat(request->guard, subject, edit->file);
    return result;
}

/* 0 where the size does not matter. */
static off_t old_size(const struct edit *edit)
{
    return edit->subject.has_stat ? edit->subject.file.st.st_size : 0;
}

/* The size once `length` bytes at `offset` are there. */
static off_t size_with(const struct edit *edit, off_t offset, uint64_t length)
{
    off_t end;
    if (__builtin_add_overflow(offset == STORE_APPEND ? old_size(edit) : offset, length, &end))
        return INT64_MAX;
    return length > 0 && end > old_size(edit) ? end : old_size(edit);
}

static int edit_reserve(struct edit *edit, off_t size)
{
    int64_t growth = size - old_size(edit);
    if (!edit->request.guard->quota.limit || growth <= 0)
        return 0;
    int result = request_charge(&edit->request, edit->subject.path, &edit->subject.file, growth);
    if (result == 0)
        edit->reserved = growth;
    return result;
}

/* Gives back what was reserved beyond `size`. */
static void edit_settle(struct edit *edit, off_t size)
{
    struct quota *quota = &edit->request.guard->quota;
    if (quota->limit)
        (void)quota_charge(quota, &edit->subject.file, size - old_size(edit) - edit->reserved);
}

/* An own file stays so if it has the size that this edit should have left. */
static void edit_restamp(struct edit *edit, off_t size)
{
    if (!edit->subject.is_own)
        return;
    struct guard *guard = edit->request.guard;
    struct subject after = {.path = edit->subject.path};
    if (judge_stat(guard, &after, edit->file) == 0 &&
        inodes_same(&after.file, &edit->subject.file) && after.file.st.st_size == size)
        own_files_keep(&guard->own_files, &after.file);
    else
        own_files_revoke(&guard->own_files, &edit->subject.file);
}

static void edit_finish(struct edit *edit, off_t size)
{
    edit_settle(edit, size);
    edit_restamp(edit, size);
}

int edit_adopt_file(struct guard *guard, struct store_file *file, struct store_file **out)
{
    struct store *store = guard->store;
    struct store_stat opened;
    int result = guard->quota.limit ? store->ops->stat_file(store, file, &opened) : 0;
    if (result == 0 && guard->quota.limit)
        result = quota_opened(&guard->quota, &opened);
    if (result < 0)
        store->ops->close(store, file);
    else
        *out = file;
    return result;
}

static int open_for_reading(struct guard *guard, const struct path *path, int flags,
                            struct store_file **out, struct denial *denial)
{
    AUTO_REQUEST struct request request = request_begin_reading(guard, "open", denial);
    struct subject subject;
    if (guard->versions)
        versions_find_links(guard->versions, path);
    int result = judge_named(&request, path, false, NULL, &subject);
    if (result < 0)
        return result;
    result = request_require(&request, &subject, VERDICT_DENY_WRITE);
    /* That refusal is logged all the same: it tells the user why a program has no keys. */
    if (subject.has_stand_in && (flags & GUARD_OPEN_STAND_IN))
        return versions_env_open(guard->versions, &subject.file, out);
    return result ?: guard->store->ops->open(guard->store, path, flags & ~GUARD_OPEN_STAND_IN, out);
}

static int open_for_writing(struct guard *guard, const struct path *path, int flags,
                            struct store_file **out, struct denial *denial)
{
    AUTO_EDIT struct edit edit = {.request = request_begin(guard, "open", denial)};
    struct store_change emptying = {.fields = CHANGE_SIZE};
    struct git_operation operation = {.action = GIT_OPEN_WRITE, .path = path};
    int result = edit_permit(&edit, &operation);
    if (result == 0 && (flags & O_TRUNC)) {
        operation.action = GIT_CHANGE;
        operation.change = &emptying;
        result = request_ask_git(&edit.request, &operation);
    }
    if (result == 0)
        result = guard->store->ops->open(guard->store, path, flags, out);
    if (result == 0 && (flags & O_TRUNC))
        edit_finish(&edit, 0);
    return result;
}

int guard_open(struct guard *guard, const struct path *path, int flags, struct store_file **out,
               struct denial *denial)
{
    struct store_file *file = NULL;
    int result = flags & (O_ACCMODE | O_TRUNC)
                     ? open_for_writing(guard, path, flags & ~GUARD_OPEN_STAND_IN, &file, denial)
                     : open_for_reading(guard, path, flags, &file, denial);
    return result < 0 ? result : edit_adopt_file(guard, file, out);
}

int guard_hold(struct guard *guard, const struct path *path, struct store_file **out)
{
    struct store *store = guard->store;
    struct store_file *file = NULL;
    /* Behind a stand-in lies the host's file. */
    bool can_hold = store->ops->hold && !(guard->versions && judge_path(guard, path, false).env);
    int result = can_hold ? store->ops->hold(store, path, &file) : -ENOTSUP;
    return result < 0 ? result : edit_adopt_file(guard, file, out);
}

int guard_reopen(struct guard *guard, struct store_file *file, int flags, struct store_file **out)
{
    struct store *store = guard->store;
    struct store_file *opened = NULL;
    if ((flags & (O_ACCMODE | O_TRUNC)) && guard_is_read_only(guard))
        return -EROFS;
    int result =
        store->ops->reopen ? store->ops->reopen(store, file, flags & O_ACCMODE, &opened) : -ESTALE;
    if (result == 0)
        result = edit_adopt_file(guard, opened, out);
    if (result < 0 || !(flags & O_TRUNC))
        return result;
    result = guard_change(guard, NULL, opened, &(struct store_change){.fields = CHANGE_SIZE});
    if (result < 0)
        guard_close(guard, opened);
    return result;
}

void guard_close(struct guard *guard, struct store_file *file)
{
    struct store *store = guard->store;
    struct store_stat closing;
    if (guard->quota.limit && store->ops->stat_file(store, file, &closing) == 0) {
        if (closing.st.st_nlink == 0)
            quota_unlinked(&guard->quota, &closing);
        quota_closed(&guard->quota, &closing);
    }
    store->ops->close(store, file);
}

ssize_t guard_write(struct guard *guard, const struct path *path, struct store_file *file,
                    const void *bytes, size_t size, off_t offset, struct denial *denial)
{
    AUTO_EDIT struct edit edit = {.request = request_begin(guard, "write", denial), .file = file};
    struct git_operation operation = {
        .action = GIT_WRITE, .path = path, .bytes = bytes, .size = size, .offset = offset};
    int result = edit_permit(&edit, &operation);
    if (result == 0)
        result = edit_reserve(&edit, size_with(&edit, offset, size));
    if (result < 0)
        return result;
    ssize_t written = guard->store->ops->write(guard->store, file, bytes, size, offset);
    edit_finish(&edit, size_with(&edit, offset, written > 0 ? (uint64_t)written : 0));
    return written;
}

int guard_allocate(struct guard *guard, const struct path *path, struct store_file *file, int mode,
                   off_t offset, off_t size)
{
    AUTO_EDIT struct edit edit = {.request = request_begin(guard, "allocate", NULL), .file = file};
    if (offset < 0 || size <= 0)
        return -EINVAL;
    struct git_operation operation = {.action = GIT_ALLOCATE,
                                      .path = path,
                                      .flags = (unsigned)mode,
                                      .size = (size_t)size,
                                      .offset = offset};
    int result = edit_permit(&edit, &operation);
    if (result < 0)
        return result;
    if (!guard->store->ops->allocate ||
        (mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)))
        return -EOPNOTSUPP;

    off_t end = size_with(&edit, offset, mode & FALLOC_FL_PUNCH_HOLE ? 0 : (uint64_t)size);
    if (mode & FALLOC_FL_KEEP_SIZE) {
        /* The write limit goes by sizes, so it would not see this room. Callers do without. */
        if (guard->quota.limit && end > old_size(&edit))
            return -EOPNOTSUPP;
        end = old_size(&edit);
    }
    result = edit_reserve(&edit, end);
    if (result < 0)
        return result;
    result = guard->store->ops->allocate(guard->store, file, mode, offset, size);
    edit_finish(&edit, result == 0 ? end : old_size(&edit));
    return result;
}

static const char *name_of_change(const struct store_change *change)
{
    if (change->fields & CHANGE_XATTR)
        return change->xattr.value ? "setxattr" : "removexattr";
    if (change->fields & CHANGE_SIZE)
        return "truncate";
    if (change->fields & CHANGE_MODE)
        return "chmod";
    return change->fields & CHANGE_OWNER ? "chown" : "utimes";
}

/* An attribute that is new, or grows, takes up room as content does. */
static int charge_xattr(struct edit *edit, const struct store_xattr *xattr)
{
    struct store *store = edit->request.guard->store;
    if (!store->ops->get_xattr || !guard_serves_xattr(xattr->name))
        return -EOPNOTSUPP;
    if (!edit->request.guard->quota.limit || !xattr->value)
        return 0;
    ssize_t old =
        store->ops->get_xattr(store, edit->subject.path, edit->file, xattr->name, NULL, 0);
    int64_t growth = (int64_t)xattr->size + (old < 0 ? (int64_t)strlen(xattr->name) : -old);
    return growth > 0
               ? request_charge(&edit->request, edit->subject.path, &edit->subject.file, growth)
               : 0;
}

int guard_change(struct guard *guard, const struct path *path, struct store_file *file,
                 const struct store_change *change)
{
    AUTO_EDIT struct edit edit = {.request = request_begin(guard, name_of_change(change), NULL),
                                  .file = file};
    bool resizes = change->fields & CHANGE_SIZE;
    if ((resizes && change->size < 0) || (!path && !file))
        return -EINVAL;
    struct git_operation operation = {.action = GIT_CHANGE, .path = path, .change = change};
    int result = edit_permit(&edit, &operation);
    if (result == 0 && resizes)
        result = edit_reserve(&edit, change->size);
    if (result == 0 && (change->fields & CHANGE_XATTR))
        result = charge_xattr(&edit, &change->xattr);
    if (result < 0)
        return result;

    struct store_change safe = *change;
    if (!S_ISDIR(operation.mode))
        safe.mode &= ~(mode_t)(S_ISUID | S_ISGID);
    result = guard->store->ops->change(guard->store, path, file, &safe);
    edit_finish(&edit, result == 0 && resizes ? change->size : old_size(&edit));
    return result;
}
