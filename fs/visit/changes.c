/* The requests of a visit that change the mount. */
#include "fs/visit/internal.h"

#include "base/text.h"

#include <stdio.h>

enum { RANDOM_DIGITS = 16 };

static void changed(const struct visit *visit, const struct path *path)
{
    if (visit->host->changed)
        visit->host->changed(visit->host->context, path);
}

static void lock_tree(const struct visit *visit, bool takes_a_name)
{
    if (visit->host->tree)
        (void)(takes_a_name ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(visit->host->tree);
}

static int unlock_tree(const struct visit *visit, int result)
{
    if (visit->host->tree)
        (void)pthread_rwlock_unlock(visit->host->tree);
    return result;
}

static int remove_name(const struct visit *visit, const struct path *path, bool directory)
{
    lock_tree(visit, true);
    return unlock_tree(visit, guard_remove(visit->guard, path, directory));
}

void visit_end_file(struct visit *visit)
{
    /* Removed while it is open, or its last close would upload it. */
    if (visit->is_temporary) {
        (void)remove_name(visit, &visit->file_path, false);
        changed(visit, &visit->file_path);
    }
    if (visit->file)
        guard_close(visit->guard, TAKE(visit->file));
    visit->is_temporary = false;
    visit->offset = 0;
}

static int make_directory(struct visit *visit, const struct path *path)
{
    struct guard_stat found;
    int result = guard_stat(visit->guard, path, &found);
    if (result == -ENOENT) {
        mode_t mode = S_IFDIR | S_IRWXU | (visit->request.directory_mode & ACCESSPERMS);
        lock_tree(visit, false);
        result = unlock_tree(visit, guard_make(visit->guard, path, mode));
        if (result != -EEXIST) {
            result = visit_judged(visit, path, result);
            changed(visit, path);
            return result;
        }
        result = guard_stat(visit->guard, path, &found);
    }
    if (result < 0 || S_ISDIR(found.file.st.st_mode))
        return visit_judged(visit, path, result);
    return S_ISLNK(found.file.st.st_mode) ? -ELOOP : -ENOTDIR;
}

/* Those in the first `length` bytes of the request's path. */
static int make_directories(struct visit *visit, size_t length)
{
    struct path part;
    int result = 0;
    for (size_t end = 1; result == 0 && end <= length; end++) {
        if (end < visit->path.length && visit->path.text[end] != '/')
            continue;
        path_copy(&part, &visit->path);
        part.length = end;
        part.text[end] = '\0';
        result = make_directory(visit, &part);
    }
    return result;
}

/* Asked first, so that what will be refused leaves no parents and costs no transfer. */
static int require_writable(struct visit *visit, mode_t type)
{
    struct refusal why;
    if (!guard_store(visit->guard)->ops->create)
        return -EROFS;
    if (guard_explain_path(visit->guard, &visit->path, type, &why) == VERDICT_ALLOW)
        return 0;
    visit_tell_refusal(visit, &why, VISIT_REFUSED_UNLOGGED);
    return -EACCES;
}

int visit_on_make_directory(struct visit *visit)
{
    int result = require_writable(visit, S_IFDIR);
    return result < 0 ? result : make_directories(visit, visit->path.length);
}

int visit_on_remove(struct visit *visit)
{
    bool directory = visit->request.flags & VISIT_DIRECTORY;
    int result = visit_judged(visit, &visit->path, remove_name(visit, &visit->path, directory));
    if (result == 0)
        changed(visit, &visit->path);
    return result;
}

/* A rule such as ".*" covers the first form of the name. Only the last may stand among hooks. */
static int name_temporary(struct visit *visit)
{
    static const char *const FORMS[][2] = {{".", ""}, {"", ""}, {"", ".sample"}};
    char random[RANDOM_DIGITS + 1], name[48];
    int result = text_random_hex(RANDOM_DIGITS, random);
    for (size_t i = 0; result >= 0 && i < COUNT_OF(FORMS); i++) {
        (void)snprintf(name, sizeof(name), "%scordon-put-%s%s", FORMS[i][0], random, FORMS[i][1]);
        path_parent(&visit->file_path, &visit->path);
        result = path_push(&visit->file_path, name);
        if (guard_explain(visit->guard, &visit->file_path, S_IFREG, NULL) == VERDICT_ALLOW)
            break;
    }
    return result;
}

/* Sets *mode to that of the file to be replaced, if there is one. */
static int prepare_target(struct visit *visit, mode_t *mode)
{
    struct guard_stat old;
    int result = visit_judged(visit, &visit->path, guard_stat(visit->guard, &visit->path, &old));
    if (result == -ENOENT)
        return make_directories(visit, (size_t)(path_name(&visit->path) - visit->path.text));
    if (result == 0)
        result = visit_require_regular(old.file.st.st_mode);
    if (result < 0)
        return result;
    *mode = old.file.st.st_mode;
    return visit->request.flags & VISIT_NO_CLOBBER ? -EEXIST : 0;
}

int visit_on_create(struct visit *visit)
{
    visit_end_file(visit);
    mode_t mode = visit->request.mode;
    int result = require_writable(visit, S_IFREG);
    if (result == 0)
        result = prepare_target(visit, &mode);
    if (result == 0)
        result = name_temporary(visit);
    if (result < 0)
        return result;
    lock_tree(visit, false);
    result = guard_create(visit->guard, &visit->file_path, mode & ACCESSPERMS, &visit->file);
    unlock_tree(visit, result);
    visit->is_temporary = result == 0;
    visit->rename_flags = visit->request.flags & VISIT_NO_CLOBBER ? RENAME_NOREPLACE : 0;
    path_copy(&visit->target, &visit->path);
    return visit_judged(visit, &visit->file_path, result);
}

int visit_on_write(struct visit *visit)
{
    if (!visit->is_temporary)
        return -EBADF;
    for (size_t done = 0; done < visit->request.size;) {
        lock_tree(visit, false);
        int count = unlock_tree(visit, (int)guard_write(visit->guard, &visit->file_path,
                                                        visit->file, visit_slot_of(visit) + done,
                                                        visit->request.size - done, visit->offset));
        if (count <= 0)
            return count < 0 ? visit_judged(visit, &visit->file_path, count) : -EIO;
        done += (size_t)count;
        visit->offset += count;
    }
    return 0;
}

int visit_on_commit(struct visit *visit)
{
    if (!visit->is_temporary)
        return -EBADF;
    lock_tree(visit, true);
    int result = guard_rename(visit->guard, &visit->file_path, &visit->target, visit->rename_flags);
    if (unlock_tree(visit, result) < 0)
        return visit_judged(visit, &visit->target, result);
    visit->is_temporary = false;
    changed(visit, &visit->file_path);
    changed(visit, &visit->target);
    /* Whoever puts a file on S3 expects to find it there afterwards. */
    struct store *store = guard_store(visit->guard);
    if (store->slow)
        result = store->ops->sync(store, &visit->target, visit->file, false);
    visit_end_file(visit);
    return result;
}
