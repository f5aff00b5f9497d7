/* Renames and hard links. Neither may change a verdict. */
#include "fs/guard/internal.h"

#include <stdio.h>

/* One file on its way to another name. */
struct passage {
    struct subject source;
    const struct path *to;
    struct ruling arrival;
    bool made; /* by the sandbox */
};

static mode_t type_of(const struct passage *passage)
{
    return passage->source.file.st.st_mode & S_IFMT;
}

/* What renames and hard links both ask of the file itself. */
static int permit_passage(struct request *request, const struct path *from, const struct path *to,
                          struct passage *passage)
{
    struct subject *source = &passage->source;
    int result = judge_existing(request, from, source);
    if (result == 0)
        result = request_require(request, source, VERDICT_ALLOW);
    if (result < 0)
        return result;
    if (source->ruling.pinned)
        return request_refuse(request, from, source->ruling.pinned, -EACCES);

    passage->to = to;
    passage->made = false;
    passage->arrival = judge_path(request->guard, to, S_ISDIR(type_of(passage)));
    result = judge_new_name(request, to, &passage->arrival, false);
    if (result == 0 && S_ISLNK(type_of(passage)))
        result = scan_moved_link(request, from, to);
    return result;
}

static bool involves_env(const struct passage *passage)
{
    return S_ISREG(type_of(passage)) &&
           (passage->source.ruling.env_name || passage->arrival.env_name);
}

static int permit_renaming(struct request *request, const struct path *from, const struct path *to,
                           struct passage *passage)
{
    struct own_files *own = &request->guard->own_files;
    int result = permit_passage(request, from, to, passage);
    if (result < 0)
        return result;
    if (S_ISDIR(type_of(passage)))
        return path_is_within(to, from) ? 0 : scan_moved_tree(request, from, to);
    passage->made = own_files_has_path(own, from);
    if (!involves_env(passage))
        return 0;
    request_lock_state(request);
    passage->made |= own_files_knows(own, &passage->source.file);
    return scan_moved_env(request, &passage->source, to, &passage->arrival);
}

/* Keeps a file that has reached its new name known as the sandbox's. */
static void note_arrival(struct guard *guard, const struct passage *passage)
{
    const struct store_stat *before = &passage->source.file;
    struct store_stat after;
    if (!passage->made || !S_ISREG(type_of(passage)))
        return;
    if (passage->arrival.env_name) {
        if (guard->store->ops->stat(guard->store, passage->to, &after) == 0)
            own_files_carry_over(&guard->own_files, before, &after);
        own_files_place(&guard->own_files, before, passage->arrival.env != NULL);
        return;
    }
    if (involves_env(passage))
        own_files_forget(&guard->own_files, before);
    own_files_note_path(&guard->own_files, passage->to);
}

int guard_link(struct guard *guard, const struct path *from, const struct path *to)
{
    AUTO_REQUEST struct request request = request_begin(guard, "link", NULL);
    if (guard_is_read_only(guard))
        return -EROFS;
    request_lock_names(&request, from, to);
    struct passage passage;
    int result = permit_passage(&request, from, to, &passage);
    if (result < 0)
        return result;
    if (S_ISDIR(type_of(&passage)) || !guard->store->ops->link)
        return -EPERM;
    /* Own or not: a name outside the rule would show what the host writes there later. */
    const struct refusal *old_env = passage.source.ruling.env, *new_env = passage.arrival.env;
    if (S_ISREG(type_of(&passage)) && !old_env != !new_env)
        return request_refuse_liftable(&request, old_env ? from : to, old_env ? old_env : new_env);

    struct git_operation operation = {
        .action = GIT_LINK, .path = from, .to = to, .mode = passage.source.file.st.st_mode};
    result = request_ask_git(&request, &operation);
    if (result == 0)
        result = guard->store->ops->link(guard->store, from, to);
    passage.made = passage.source.is_own;
    if (result == 0)
        note_arrival(guard, &passage);
    return result;
}

/* If a copy has taken the file's place, it takes over its share of the limit. */
static void charge_copy(struct guard *guard, const struct passage *passage)
{
    struct store_stat copy;
    if (guard->store->slow || guard->store->ops->stat(guard->store, passage->to, &copy) < 0 ||
        inodes_same(&copy, &passage->source.file))
        return;
    quota_unlinked(&guard->quota, &passage->source.file);
    (void)quota_charge(&guard->quota, &copy, copy.st.st_size);
}

/* 0 also if git's rules did the renaming themselves. */
static int carry_out(struct request *request, const struct passage *passage, unsigned flags)
{
    struct guard *guard = request->guard;
    const struct path *from = passage->source.path;
    struct git_operation operation = {.action = GIT_RENAME,
                                      .path = from,
                                      .to = passage->to,
                                      .mode = passage->source.file.st.st_mode,
                                      .flags = flags};
    operation.holdable = guard->versions && !(flags & RENAME_EXCHANGE) &&
                         !passage->source.ruling.env_name && !passage->arrival.env_name;
    int result = request_ask_git(request, &operation);
    if (result == GIT_PROCEED)
        result = guard->store->ops->rename(guard->store, from, passage->to, flags);
    if (result < 0)
        return result;
    if (guard->quota.limit && !(flags & RENAME_EXCHANGE))
        charge_copy(guard, passage);
    if (S_ISDIR(type_of(passage)) || (flags & RENAME_EXCHANGE))
        folding_forget(&guard->folding);
    own_files_forget_path(&guard->own_files, from);
    return 0;
}

static int exchange(struct request *request, const struct path *a, const struct path *b)
{
    struct passage there, back;
    int result = permit_renaming(request, a, b, &there);
    if (result == 0)
        result = permit_renaming(request, b, a, &back);
    if (result == 0)
        result = carry_out(request, &there, RENAME_EXCHANGE);
    if (result < 0)
        return result;
    own_files_forget_path(&request->guard->own_files, b);
    note_arrival(request->guard, &there);
    note_arrival(request->guard, &back);
    return 0;
}

static int replace(struct request *request, const struct path *from, const struct path *to,
                   unsigned flags)
{
    struct guard *guard = request->guard;
    struct passage passage;
    struct subject replaced;
    int result = permit_renaming(request, from, to, &passage);
    if (result == 0)
        result = judge_named(request, to, S_ISDIR(type_of(&passage)), NULL, &replaced);
    if (result == 0)
        result = request_require(request, &replaced, VERDICT_ALLOW);
    if (result < 0)
        return result;
    if (replaced.ruling.env_name)
        request_lock_state(request);

    struct loss loss;
    names_prepare_loss(guard, &replaced, &loss);
    result = carry_out(request, &passage, flags);
    /* A rename between two names of one file does nothing. */
    bool moved =
        result == 0 && !(replaced.has_stat && inodes_same(&replaced.file, &passage.source.file));
    names_finish_loss(guard, &loss, moved);
    if (moved)
        note_arrival(guard, &passage);
    return result == -ENOTEMPTY ? judge_not_empty(request, to) : result;
}

int guard_rename(struct guard *guard, const struct path *from, const struct path *to,
                 unsigned flags, struct denial *denial)
{
    AUTO_REQUEST struct request request = request_begin(guard, "rename", denial);
    if (guard_is_read_only(guard))
        return -EROFS;
    /* RENAME_WHITEOUT would make a device node. */
    if (flags != 0 && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return -EINVAL;
    if (from->length == 0 || to->length == 0)
        return -EBUSY;
    request_lock_names(&request, from, to);
    return flags == RENAME_EXCHANGE ? exchange(&request, from, to)
                                    : replace(&request, from, to, flags);
}
