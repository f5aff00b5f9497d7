/* Making and removing names. */
#include "constraints/git/names.h"
#include "base/atomic_file.h"
#include "base/text.h"
#include "fs/guard/internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static const struct refusal REFUSAL_DEVICE = {"device node", "built in", NULL};

/* Judges a new file of any type. */
static int permit_creation(struct request *request, struct git_operation *operation,
                           struct ruling *ruling)
{
    struct guard *guard = request->guard;
    const struct path *path = operation->path;
    if (guard_is_read_only(guard))
        return -EROFS;
    request_lock_names(request, path, NULL);
    *ruling = judge_path(guard, path, S_ISDIR(operation->mode));
    int result = judge_new_name(request, path, ruling, S_ISDIR(operation->mode));
    if (result == 0 && operation->target)
        result = judge_new_link(request, path, operation->target);
    if (result < 0)
        return result;
    if (S_ISREG(operation->mode) && ruling->env_name) {
        request_lock_state(request);
        if (ruling->env && own_files_is_full(&guard->own_files))
            return request_refuse_liftable(request, path, ruling->env);
    }
    operation->holdable = guard->versions && !ruling->env_name;
    return request_ask_git(request, operation);
}

static void note_new_file(struct guard *guard, const struct path *path, struct store_file *file,
                          const struct ruling *ruling)
{
    struct store_stat made;
    if (ruling->env_name) {
        if (guard->store->ops->stat_file(guard->store, file, &made) < 0 || made.st.st_size > 0)
            return;
        (ruling->env ? own_files_keep : own_files_record)(&guard->own_files, &made);
        own_files_place(&guard->own_files, &made, ruling->env != NULL);
    } else if (policy_settings(guard->policy)->guard_env_files || judge_is_temporary_name(path)) {
        own_files_note_path(&guard->own_files, path);
    }
}

int guard_create(struct guard *guard, const struct path *path, mode_t mode, struct store_file **out,
                 struct denial *denial)
{
    AUTO_REQUEST struct request request = request_begin(guard, "create", denial);
    mode &= ~(mode_t)(S_ISUID | S_ISGID);
    struct git_operation operation = {
        .action = GIT_CREATE, .path = path, .mode = S_IFREG | (mode & ALLPERMS)};
    struct ruling ruling;
    struct store_file *file = NULL;
    int result = permit_creation(&request, &operation, &ruling);
    if (result == 0)
        result = guard->store->ops->create(guard->store, path, mode, &file);
    if (result < 0)
        return result;
    note_new_file(guard, path, file, &ruling);
    return edit_adopt_file(guard, file, out);
}

int guard_create_unnamed(struct guard *guard, const struct path *directory, mode_t mode,
                         struct store_file **out)
{
    AUTO_REQUEST struct request request = request_begin(guard, "create", NULL);
    struct store *store = guard->store;
    if (!store->ops->create_unnamed)
        return guard_is_read_only(guard) ? -EROFS : -EOPNOTSUPP;
    struct ruling ruling = judge_path(guard, directory, true);
    struct store_file *file = NULL;
    int result = judge_new_name(&request, directory, &ruling, true);
    if (result == 0)
        result = store->ops->create_unnamed(store, directory, mode & ACCESSPERMS, &file);
    return result < 0 ? result : edit_adopt_file(guard, file, out);
}

/* -EXDEV for a name whose content some rule has to see. */
static int link_to_plain_name(struct guard *guard, struct store_file *file, const struct path *to)
{
    AUTO_REQUEST struct request request = request_begin(guard, "link", NULL);
    struct git_operation operation = {.action = GIT_CREATE, .path = to, .mode = S_IFREG | 0600};
    struct ruling ruling;
    struct refusal why;
    if (git_last_name(to) != GIT_NAME_ORDINARY || judge_path(guard, to, false).env_name)
        return -EXDEV;
    int result = permit_creation(&request, &operation, &ruling);
    if (result < 0)
        return result;
    request_lock_state(&request);
    if (guard->git && !operation.holdable && git_guard_explain(guard->git, to, S_IFREG, &why))
        return request_refuse(&request, to, &why, -EACCES);
    result = guard->store->ops->link_file(guard->store, file, to);
    if (result == 0)
        note_new_file(guard, to, file, &ruling);
    return result;
}

/* A rename is judged with the file's content, so a name that needs that is reached by one. */
int guard_link_file(struct guard *guard, struct store_file *file, const struct path *to)
{
    enum { DIGITS = 12 };
    int result = link_to_plain_name(guard, file, to);
    if (result != -EXDEV)
        return result;
    char name[sizeof(ATOMIC_FILE_PREFIX) + DIGITS] = ATOMIC_FILE_PREFIX;
    struct path temporary;
    path_parent(&temporary, to);
    result = text_random_hex(DIGITS, name + sizeof(ATOMIC_FILE_PREFIX) - 1);
    if (result == 0)
        result = path_push(&temporary, name);
    if (result == 0)
        result = link_to_plain_name(guard, file, &temporary);
    if (result < 0)
        return result;
    result = guard_rename(guard, &temporary, to, RENAME_NOREPLACE, NULL);
    if (result < 0)
        (void)guard_remove(guard, &temporary, false, NULL);
    return result;
}

int guard_make(struct guard *guard, const struct path *path, mode_t mode, struct denial *denial)
{
    AUTO_REQUEST struct request request =
        request_begin(guard, S_ISDIR(mode) ? "mkdir" : "mknod", denial);
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return request_refuse(&request, path, &REFUSAL_DEVICE, -EPERM);
    if (!S_ISDIR(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode))
        return -EINVAL;
    struct git_operation operation = {.action = GIT_CREATE, .path = path, .mode = mode};
    struct ruling ruling;
    int result = permit_creation(&request, &operation, &ruling);
    return result < 0 ? result : guard->store->ops->make(guard->store, path, mode);
}

/* A link's target takes up room as a file's content does. It has no identity to charge until it
 * exists, so one that does not fit is taken back. */
static int charge_link(struct request *request, const struct path *path)
{
    struct store *store = request->guard->store;
    struct store_stat link;
    int result = store->ops->stat(store, path, &link);
    if (result < 0)
        return result;
    result = request_charge(request, path, &link, link.st.st_size);
    if (result < 0)
        (void)store->ops->remove(store, path, false);
    return result;
}

int guard_make_parents(struct guard *guard, const struct path *path)
{
    struct path above;
    struct guard_stat found;
    path_parent(&above, path);
    int result;
    while ((result = guard_peek(guard, &above, &found)) == -ENOENT && above.length > 0)
        path_pop(&above);
    if (result == -ELOOP || (result == 0 && !S_ISDIR(found.file.st.st_mode)))
        return -ENOTDIR;
    for (const char *slash; result == 0 && (slash = strchr(path->text + above.length + 1, '/'));) {
        above.length = (size_t)(slash - path->text);
        *(char *)mempcpy(above.text, path->text, above.length) = '\0';
        result = guard_make(guard, &above, S_IFDIR | ACCESSPERMS, NULL);
        if (result == -EEXIST) /* another thread was quicker */
            result = 0;
    }
    return result;
}

int guard_symlink(struct guard *guard, const struct path *path, const char *target)
{
    AUTO_REQUEST struct request request = request_begin(guard, "symlink", NULL);
    char room[PATH_MAX];
    target = links_to_store(guard, target, room);
    struct git_operation operation = {
        .action = GIT_CREATE, .path = path, .mode = S_IFLNK | ACCESSPERMS, .target = target};
    struct ruling ruling;
    int result = permit_creation(&request, &operation, &ruling);
    if (result < 0)
        return result;
    struct store *store = guard->store;
    result = store->ops->symlink ? store->ops->symlink(store, path, target) : -EPERM;
    return result == 0 && guard->quota.limit ? charge_link(&request, path) : result;
}

void names_prepare_loss(struct guard *guard, struct subject *subject, struct loss *loss)
{
    *loss = (struct loss){.subject = subject};
    if (subject->ruling.env_name || guard->quota.limit)
        (void)judge_stat(guard, subject, NULL); /* a missing file has nothing to give back */
    struct store *store = guard->store;
    if (subject->is_own && subject->file.st.st_nlink > 1 && store->ops->hold &&
        store->ops->hold(store, subject->path, &loss->survivor) < 0)
        loss->survivor = NULL;
}

void names_finish_loss(struct guard *guard, struct loss *loss, bool lost)
{
    struct store *store = guard->store;
    const struct subject *subject = loss->subject;
    struct store_stat after;
    if (loss->survivor) {
        if (store->ops->stat_file(store, loss->survivor, &after) == 0)
            own_files_carry_over(&guard->own_files, &subject->file, &after);
        store->ops->close(store, loss->survivor);
    }
    if (!lost)
        return;
    if (policy_settings(guard->policy)->guard_env_files)
        own_files_forget_path(&guard->own_files, subject->path);
    if (subject->has_stat && subject->ruling.env_name && !loss->survivor)
        own_files_forget(&guard->own_files, &subject->file);
    if (subject->has_stat && guard->quota.limit)
        quota_unlinked(&guard->quota, &subject->file);
}

static int permit_removal(struct request *request, const struct path *path, bool directory,
                          struct subject *subject)
{
    if (guard_is_read_only(request->guard))
        return -EROFS;
    request_lock_names(request, path, NULL);
    int result = judge_named(request, path, directory, NULL, subject);
    if (result == 0)
        result = request_require(request, subject, VERDICT_ALLOW);
    if (result < 0)
        return result;
    if (subject->ruling.pinned)
        return request_refuse(request, path, subject->ruling.pinned, -EACCES);
    if (subject->ruling.env_name)
        request_lock_state(request);
    struct git_operation operation = {
        .action = GIT_REMOVE, .path = path, .mode = directory ? S_IFDIR : S_IFREG};
    return request_ask_git(request, &operation);
}

int guard_remove(struct guard *guard, const struct path *path, bool directory,
                 struct denial *denial)
{
    AUTO_REQUEST struct request request =
        request_begin(guard, directory ? "rmdir" : "unlink", denial);
    struct subject subject;
    int result = permit_removal(&request, path, directory, &subject);
    if (result < 0)
        return result;

    struct loss loss;
    names_prepare_loss(guard, &subject, &loss);
    result = guard->store->ops->remove(guard->store, path, directory);
    names_finish_loss(guard, &loss, result == 0);
    if (directory && result == 0)
        folding_forget(&guard->folding);
    return result == -ENOTEMPTY ? judge_not_empty(&request, path) : result;
}
