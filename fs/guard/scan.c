/* Whether a move leaves every verdict as it was, down to the last descendant. */
#include "base/array.h"
#include "constraints/git/names.h"
#include "fs/guard/internal.h"

#include <string.h>

int scan_moved_link(struct request *request, const struct path *from, const struct path *to)
{
    struct guard *guard = request->guard;
    char target[PATH_MAX];
    int result = guard->store->ops->read_link(guard->store, from, target);
    if (result < 0)
        return result;
    if (!links_may_follow(guard, from, target))
        return links_refuse(request, from, target, -EACCES);
    /* Within its directory, even a link that the sandbox could not make leads where it did. */
    size_t directory = (size_t)(path_name(from) - from->text);
    bool stays =
        path_name(to) == to->text + directory && memcmp(from->text, to->text, directory) == 0;
    return judge_new_link(request, to, stays ? "." : target);
}

int scan_moved_env(struct request *request, const struct subject *from, const struct path *to,
                   const struct ruling *ruling)
{
    struct own_files *own = &request->guard->own_files;
    if (!from->ruling.env == !ruling->env)
        return 0;
    /* A second name, outside the rule, would show what the host writes there later. */
    bool single = from->file.st.st_nlink <= 1;
    if (from->ruling.env)
        return single && from->is_own
                   ? 0
                   : request_refuse_liftable(request, from->path, from->ruling.env);

    request_lock_state(request);
    bool made = own_files_knows(own, &from->file) ||
                (own_files_has_path(own, from->path) && !own_files_is_full(own));
    if (!single || !made)
        return request_refuse_liftable(request, to, ruling->env);
    own_files_record(own, &from->file);
    return 0;
}

/* Directories wait in a list, so that depth costs neither stack nor descriptors. */
struct scan {
    struct request *request;
    struct store *store; /* that is being listed */
    const struct path *old_top, *new_top;
    bool depth_differs;
    struct path from, to;   /* the directory being listed, or its entry */
    struct strings waiting; /* each the rest of a path after old_top */
    /* Verdicts must hold both as the names are spelt (NULL) and as the disk may fold them, so that
     * no answer about folding, right or wrong, lets a move through. */
    const struct case_oracle *readings[2];
};

/* A directory beneath new_top is still beneath old_top. */
static bool folds_after_move(void *context, const struct path *directory)
{
    const struct scan *scan = context;
    struct folding *folding = &scan->request->guard->folding;
    if (!path_is_within(directory, scan->new_top))
        return folding_folds(folding, directory);
    struct path present;
    size_t rest = directory->length - scan->new_top->length;
    path_copy(&present, scan->old_top);
    if (present.length + rest >= sizeof(present.text))
        return true;
    memcpy(present.text + present.length, directory->text + scan->new_top->length, rest + 1);
    present.length += rest;
    return folding_folds(folding, &present);
}

static int check_env_file(struct scan *scan, const struct ruling *after)
{
    /* Its own request, so that guard->lock is not held for the whole scan. */
    AUTO_REQUEST struct request request =
        request_begin(scan->request->guard, scan->request->operation, scan->request->denial);
    struct subject subject;
    int result = judge_existing(&request, &scan->from, &subject)
                     ?: scan_moved_env(&request, &subject, &scan->to, after);
    /* Only ever set here, as the move may yet fail. */
    if (result == 0 && after->env) {
        request_lock_state(&request);
        own_files_place(&request.guard->own_files, &subject.file, true);
    }
    return result;
}

static int compare_rulings(struct scan *scan, mode_t type, const struct case_oracle *reading)
{
    struct request *request = scan->request;
    const struct policy *policy = request->guard->policy;
    bool as_directory = S_ISDIR(type);
    struct ruling before = ruling_on(policy, &scan->from, as_directory, reading);
    struct ruling after = ruling_on(policy, &scan->to, as_directory, reading);
    if (before.verdict > after.verdict)
        return request_refuse(request, &scan->from, before.why, -EACCES);
    if (before.verdict < after.verdict)
        return request_refuse(request, &scan->to, after.why, -EACCES);
    if (S_ISREG(type) && !before.env != !after.env && before.verdict < VERDICT_DENY)
        return check_env_file(scan, &after);

    const struct refusal *why =
        S_ISLNK(type) ? ruling_on(policy, &scan->to, true, reading).against_link : NULL;
    if (why && !ruling_on(policy, &scan->from, true, reading).against_link)
        return request_refuse(request, &scan->to, why, -EACCES);
    return 0;
}

/* At a new depth. An absolute link still leads where it did, so even an escaping one may come. */
static int check_carried_link(struct scan *scan)
{
    struct guard *guard = scan->request->guard;
    char target[PATH_MAX];
    int result = scan->store->ops->read_link(scan->store, &scan->from, target);
    if (result < 0)
        return result;
    if (target[0] == '/' || (policy_link_allowed(guard->policy, &scan->from, target) &&
                             policy_link_allowed(guard->policy, &scan->to, target)))
        return 0;
    return links_refuse(scan->request, &scan->from, target, -EACCES);
}

static const struct refusal *hold_on(struct guard *guard, const struct path *path, mode_t type)
{
    struct ruling ruling = judge_path(guard, path, false);
    if (ruling.env_name && ruling.verdict != VERDICT_DENY_WRITE)
        return NULL;
    return ruling.held ?: S_ISLNK(type) ? judge_path(guard, path, true).held_beneath : NULL;
}

/* For a file of the host's: it is withheld if the move brings it to a held path. */
static int compare_holds(struct scan *scan, mode_t type)
{
    struct request *request = scan->request;
    struct guard *guard = request->guard;
    const struct refusal *before = hold_on(guard, &scan->from, type);
    const struct refusal *after = hold_on(guard, &scan->to, type);
    if (before && !after)
        versions_note_departure(guard->versions, &scan->from);
    if (before || !after)
        return 0;
    request_lock_state(request);
    request->withholds = true;
    return versions_withhold(guard->versions, &scan->from) < 0
               ? request_refuse_liftable(request, &scan->to, after)
               : 0;
}

static int check_entry(struct scan *scan, mode_t type)
{
    struct guard *guard = scan->request->guard;
    bool is_hosts = scan->store == guard->host;
    int result = 0;
    for (size_t i = 0; result == 0 && i < COUNT_OF(scan->readings); i++)
        result = compare_rulings(scan, type, scan->readings[i]);
    if (result == 0 && S_ISLNK(type) && scan->depth_differs)
        result = check_carried_link(scan);
    if (result == 0 && S_ISREG(type) && scan->depth_differs && is_hosts &&
        git_last_name(&scan->from) != GIT_NAME_ORDINARY)
        result = request_ask_git(scan->request,
                                 &(struct git_operation){GIT_CARRY, &scan->from, &scan->to, type});
    if (result == 0 && !S_ISDIR(type) && is_hosts && guard->versions)
        result = compare_holds(scan, type);
    if (result == 0 && S_ISDIR(type))
        result = strings_add(&scan->waiting, scan->from.text + scan->old_top->length);
    return result;
}

static int visit_entry(void *context, const struct store_entry *entry)
{
    struct scan *scan = context;
    if (path_push(&scan->from, entry->name) < 0 || path_push(&scan->to, entry->name) < 0)
        return -ENAMETOOLONG;
    int result = check_entry(scan, entry->type);
    path_pop(&scan->from);
    path_pop(&scan->to);
    return result;
}

/* `rest` came from a path beneath this top, so it fits. */
static void place_beneath(struct path *path, const struct path *top, const char *rest)
{
    path_copy(path, top);
    path->length = (size_t)(stpcpy(path->text + top->length, rest) - path->text);
}

static int scan_directory(struct scan *scan, const char *rest)
{
    struct guard *guard = scan->request->guard;
    struct path directory;
    place_beneath(&directory, scan->old_top, rest);
    path_copy(&scan->from, &directory);
    place_beneath(&scan->to, scan->new_top, rest);
    bool same = !scan->depth_differs;
    for (size_t i = 0; same && i < COUNT_OF(scan->readings); i++)
        same = ruling_same_beneath(guard->policy, &scan->from, &scan->to, scan->readings[i]);
    if (same)
        return 0;
    return scan->store->ops->list(scan->store, &directory, visit_entry, scan);
}

static int scan_store(struct request *request, struct store *store, const struct path *from,
                      const struct path *to)
{
    struct scan scan = {
        .request = request,
        .store = store,
        .old_top = from,
        .new_top = to,
        .depth_differs = path_depth(from) != path_depth(to),
    };
    struct case_oracle folded = {folds_after_move, &scan, .may_loosen = true};
    scan.readings[1] = &folded;
    int result = scan_directory(&scan, "");
    while (result == 0 && scan.waiting.count > 0) {
        AUTO_FREE char *rest = TAKE(scan.waiting.items[scan.waiting.count - 1]);
        scan.waiting.count--;
        result = scan_directory(&scan, rest);
    }
    strings_clear(&scan.waiting);
    return result;
}

/* The move carries the sandbox's versions and the host's. */
int scan_moved_tree(struct request *request, const struct path *from, const struct path *to)
{
    struct guard *guard = request->guard;
    bool has_held = guard->versions && versions_has_held_beneath(guard->versions, from);
    int result = has_held ? scan_store(request, guard->store, from, to) : 0;
    return result ?: scan_store(request, guard->host, from, to);
}
