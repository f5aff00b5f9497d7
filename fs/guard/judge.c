/* From the policy's ruling on a path to the verdict on the file that is there. */
#include "base/clock.h"
#include "constraints/git/document.h"
#include "constraints/git/names.h"
#include "fs/guard/internal.h"
#include "fs/image.h"

#include <fnmatch.h>
#include <string.h>

enum { SAVE_TAKES_MS = 10 * 1000 };

static const struct refusal REFUSAL_ALIAS = {"not the name that the disk stores", "built in", NULL};
static const struct refusal REFUSAL_BEING_SAVED = {"a file that the host is saving", "built in",
                                                   "--allow with its name"};
static const struct refusal REFUSAL_HELD_ENV = {"a .env file that the host would run", "built in",
                                                "--allow with its name"};

static const struct refusal REFUSAL_CREDENTIALS = {"git configuration with a credential",
                                                   "built in", "--allow with its name"};

static bool folds_here(void *context, const struct path *directory)
{
    return folding_folds(context, directory);
}

struct ruling judge_by_policy(struct guard *guard, const struct path *path, bool is_directory)
{
    struct case_oracle oracle = {folds_here, &guard->folding};
    return ruling_on(guard->policy, path, is_directory, &oracle);
}

/* Tools load each such file of a held directory, whatever the rest of its name. */
static bool has_loaded_extension(const struct path *path)
{
    return fnmatch("*.@(?([cm])[jt]s?(x)|md|json?(c)|toml|y?(a)ml|xml|rules|sh|py|ipr|iws|"
                   "code-workspace)",
                   path_name(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

struct ruling judge_listed_path(struct guard *guard, const struct path *path, bool is_directory)
{
    struct ruling ruling = judge_by_policy(guard, path, is_directory);
    if (!guard->versions) {
        if (!is_directory)
            env_links_apply(guard, path, &ruling);
        return ruling;
    }
    bool is_env_by_name = ruling.env_name;
    versions_apply_links(guard->versions, path, is_directory, &ruling);
    /* A .env file is never held, so one that the host would run cannot be written at all. */
    if (ruling.held && ruling.env_name && ruling.verdict == VERDICT_ALLOW &&
        (!is_env_by_name || has_loaded_extension(path))) {
        ruling.verdict = VERDICT_DENY_WRITE;
        ruling.why = &REFUSAL_HELD_ENV;
    }
    return ruling;
}

struct ruling judge_path(struct guard *guard, const struct path *path, bool is_directory)
{
    if (folding_is_alias(&guard->folding, path, ruling_needs_unicode(guard->policy)))
        return (struct ruling){.verdict = VERDICT_HIDE, .why = &REFUSAL_ALIAS};
    return judge_listed_path(guard, path, is_directory);
}

int judge_stat(struct guard *guard, struct subject *subject, struct store_file *file)
{
    if (subject->has_stat)
        return 0;
    struct store *store = guard->store;
    int result = file ? store->ops->stat_file(store, file, &subject->file)
                      : store->ops->stat(store, subject->path, &subject->file);
    subject->has_stat = result == 0;
    return result;
}

static void apply_ruling(struct guard *guard, struct subject *subject, bool is_directory)
{
    subject->ruling = judge_path(guard, subject->path, is_directory);
    subject->verdict = subject->ruling.verdict;
    subject->why = subject->ruling.why;
    subject->is_own = subject->has_stand_in = false;
}

static int apply_env_rule(struct request *request, struct subject *subject, struct store_file *file)
{
    if (!subject->ruling.env || subject->verdict >= VERDICT_DENY)
        return 0;
    /* A stat from before the lock may show a change of ours half done. */
    request_lock_state(request);
    subject->has_stat = false;
    int result = judge_stat(request->guard, subject, file);
    if (result < 0 || !S_ISREG(subject->file.st.st_mode))
        return result;
    struct guard *guard = request->guard;
    subject->is_own = own_files_verify(&guard->own_files, &subject->file);
    if (!subject->is_own && guard->versions && !file &&
        versions_env_equals_index(guard->versions, subject->path, &subject->file)) {
        own_files_record(&guard->own_files, &subject->file);
        subject->is_own = own_files_knows(&guard->own_files, &subject->file);
    }
    own_files_place(&guard->own_files, &subject->file, true);
    if (!subject->is_own) {
        subject->verdict = VERDICT_DENY;
        subject->why = subject->ruling.env;
        subject->has_stand_in = guard->versions && !file;
    }
    return 0;
}

bool judge_is_temporary_name(const struct path *path)
{
    const char *name = path_name(path);
    return (name[0] == 's' && fnmatch("sed[!.][!.][!.][!.][!.][!.]", name, 0) == 0) ||
           (name[0] == '.' && fnmatch(".goutputstream-??????", name, 0) == 0);
}

/* sed -i and GNOME's editors write the new text under a name that does not tell which file it is
 * for. That may be a denied one, so the host's are denied for as long as a save can take. */
static void deny_while_saved(struct guard *guard, struct subject *subject)
{
    if (!judge_is_temporary_name(subject->path) || subject->verdict >= VERDICT_DENY ||
        subject->ruling.lifted || guard->store->freshness != STORE_WATCHED ||
        !(ruling_can_deny(guard->policy) || ruling_can_hide(guard->policy)) ||
        own_files_has_path(&guard->own_files, subject->path) ||
        judge_stat(guard, subject, NULL) < 0)
        return;
    struct timespec changed = subject->file.st.st_ctim;
    uint64_t birth = subject->file.birth ?: store_birth(changed.tv_sec, (uint32_t)changed.tv_nsec);
    if (S_ISREG(subject->file.st.st_mode) && birth >= guard->birth &&
        clock_age_ms(changed) < SAVE_TAKES_MS) {
        subject->verdict = VERDICT_DENY;
        subject->why = &REFUSAL_BEING_SAVED;
    }
}

const struct refusal *judge_credentials(struct guard *guard, const struct path *path,
                                        const struct ruling *ruling)
{
    if (guard->versions || !policy_settings(guard->policy)->guard_env_files ||
        ruling->verdict >= VERDICT_DENY || ruling->lifted)
        return NULL;
    enum git_name name = git_last_name(path);
    struct store_stat file;
    if ((name != GIT_NAME_CONFIG && name != GIT_NAME_WORKTREE_CONFIG) ||
        !strcasestr(path->text, ".git/") ||
        guard->store->ops->stat(guard->store, path, &file) < 0 || !S_ISREG(file.st.st_mode))
        return NULL;
    AUTO_CONTENT struct content text = {0};
    AUTO_CONTENT struct content shown = {0};
    bool is_clean = image_read_file(guard->store, path, GIT_CONFIG_MAX_BYTES, &text) == 0 &&
                    git_config_redact(&text, &shown) == 0 && content_equal(&text, &shown);
    return is_clean ? NULL : &REFUSAL_CREDENTIALS;
}

static void deny_credentials(struct guard *guard, struct subject *subject)
{
    const struct refusal *why = judge_credentials(guard, subject->path, &subject->ruling);
    if (why) {
        subject->verdict = VERDICT_DENY;
        subject->why = why;
    }
}

int judge_named(struct request *request, const struct path *path, bool is_directory,
                struct store_file *file, struct subject *out)
{
    out->path = path;
    out->has_stat = false;
    apply_ruling(request->guard, out, is_directory);
    if (!file) {
        deny_while_saved(request->guard, out);
        deny_credentials(request->guard, out);
    }
    int result = apply_env_rule(request, out, file);
    return result == -ENOENT && !file ? 0 : result;
}

int judge_nameless(struct request *request, struct store_file *file, struct subject *out)
{
    struct own_files *own = &request->guard->own_files;
    *out = (struct subject){0};
    request_lock_state(request);
    int result = own->files.count > 0 ? judge_stat(request->guard, out, file) : 0;
    if (!out->has_stat)
        return result;
    out->is_own = own_files_verify_nameless(own, &out->file);
    return own_files_is_revoked(own, &out->file) ? -EACCES : 0;
}

int judge_existing(struct request *request, const struct path *path, struct subject *out)
{
    out->path = path;
    out->has_stat = false;
    int result = judge_stat(request->guard, out, NULL);
    if (result == -ENOENT)
        return result;
    apply_ruling(request->guard, out, result == 0 && S_ISDIR(out->file.st.st_mode));
    if (result < 0)
        return out->verdict == VERDICT_HIDE ? -ENOENT : result; /* ENOTDIR would tell on it */
    deny_while_saved(request->guard, out);
    deny_credentials(request->guard, out);
    return apply_env_rule(request, out, NULL);
}

int judge_new_name(struct request *request, const struct path *path, const struct ruling *ruling,
                   bool may_be_pinned)
{
    if (ruling->verdict != VERDICT_ALLOW)
        return request_refuse(request, path, ruling->why, -EACCES);
    if (ruling->pinned && !may_be_pinned)
        return request_refuse(request, path, ruling->pinned, -EACCES);
    return 0;
}

struct emptiness {
    struct guard *guard;
    struct path path;
    const struct refusal *why;
};

static int stop_at_visible(void *context, const struct store_entry *entry)
{
    struct emptiness *emptiness = context;
    if (path_push(&emptiness->path, entry->name) < 0)
        return 1;
    struct ruling ruling =
        judge_listed_path(emptiness->guard, &emptiness->path, S_ISDIR(entry->type));
    path_pop(&emptiness->path);
    emptiness->why = ruling.why;
    return ruling.verdict != VERDICT_HIDE;
}

int judge_not_empty(struct request *request, const struct path *directory)
{
    struct store *store = request->guard->store;
    struct emptiness emptiness = {.guard = request->guard};
    path_copy(&emptiness.path, directory);
    if (store->ops->list(store, directory, stop_at_visible, &emptiness) == 0 && emptiness.why)
        return request_refuse(request, directory, emptiness.why, -ENOTEMPTY);
    return -ENOTEMPTY;
}
