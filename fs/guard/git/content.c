/* What the sandbox may put into git's configuration, a .git file or commondir. */
#include "base/text.h"
#include "constraints/git/keys.h"
#include "constraints/git/pointer.h"
#include "fs/guard/git/internal.h"

#include <string.h>

struct review {
    const struct view *view;
    const struct path *path;
    ARRAY(uint64_t) known; /* the fingerprints of the old settings, sorted */
};

static int compare_fingerprints(const void *a, const void *b)
{
    uint64_t one = *(const uint64_t *)a, other = *(const uint64_t *)b;
    return (one > other) - (one < other);
}

static int learn_setting(void *context, const struct git_setting *setting)
{
    struct review *review = context;
    return ARRAY_PUSH(&review->known, setting->fingerprint);
}

/* Whether a checkout at `target` would leave the mount, or write among
 * git's own files. */
static bool is_unfit_working_tree(const struct view *view, const struct path *git_directory,
                                  const char *target, struct path *work)
{
    return resolve_path(view, git_directory, target, work) < 0 ||
           path_is_within(work, git_directory) ||
           layout_may_be_git_directory(view, work, GIT_NAME_ORDINARY) ||
           layout_role(view, work, S_IFDIR) != ROLE_NONE;
}

/* A new working tree also moves what a relative core.hooksPath names. */
static int check_working_tree(const struct review *review, const char *target)
{
    const struct view *view = review->view;
    AUTO_NAMED struct named_paths paths = {0};
    struct path git_directory, work;
    path_parent(&git_directory, review->path);
    enum git_place place = git_pointer_place(view->git->policy, &git_directory, target, &work);
    bool inside = place == GIT_PLACE_INSIDE;
    if (place == GIT_PLACE_OUTSIDE ||
        (inside && is_unfit_working_tree(view, &git_directory, target, &work)))
        return git_refuse(view->git, review->path, "git config: core.worktree");
    int result = reach_of_repository(view, &git_directory, inside ? &work : NULL, &paths);
    if (result == 0 && !inside && paths.relative)
        return git_refuse(view->git, review->path, "git config: core.worktree");
    return result < 0 ? result : named_check_new(view, review->path, &paths);
}

static int judge_setting(void *context, const struct git_setting *setting)
{
    const struct review *review = context;
    if (review->known.count && bsearch(&setting->fingerprint, review->known.items,
                                       review->known.count, sizeof(uint64_t), compare_fingerprints))
        return GIT_PROCEED;
    char key[160];
    enum git_key_verdict verdict = git_key_judge(setting);
    if (verdict == GIT_KEY_HARMLESS)
        return GIT_PROCEED;
    if (verdict == GIT_KEY_WORKTREE)
        return check_working_tree(review, setting->value);
    return git_refuse(review->view->git, review->path, "git config: %s%s",
                      verdict == GIT_KEY_BAD_VALUE ? "this value of " : "",
                      git_setting_key(setting, key, sizeof(key)));
}

int content_check_config(const struct view *view, const struct path *path,
                         const struct content *old, const struct content *fresh)
{
    struct review review = {view, path};
    unsigned line = 0;
    int result =
        old->size ? git_config_parse(old->bytes, old->size, learn_setting, &review, NULL) : 0;
    if (review.known.count)
        qsort(review.known.items, review.known.count, sizeof(uint64_t), compare_fingerprints);
    if (result != -ENOMEM)
        result = git_config_parse(fresh->bytes, fresh->size, judge_setting, &review, &line);
    free(review.known.items);
    return result == -EBADMSG ? git_refuse(view->git, path, "git config: bad line %u", line)
                              : result;
}

/* Git writes a .git file before the directory that it names, which is vetted once complete. */
static int check_pointed_directory(const struct view *view, const struct path *directory)
{
    struct stat st;
    int result = view_stat(view, directory, &st);
    if (result < 0)
        return result == -ENOENT ? GIT_PROCEED : result;
    return !S_ISDIR(st.st_mode) || layout_is_git_directory(view, directory)
               ? GIT_PROCEED
               : vet_git_directory(view, directory);
}

int content_check_target(const struct view *view, const struct path *path, const char *target)
{
    struct git_guard *git = view->git;
    AUTO_NAMED struct named_paths paths = {0};
    struct path work, spelt, directory;
    path_parent(&work, path);
    enum git_place place = git_pointer_place(git->policy, &work, target, &spelt);
    bool inside = place == GIT_PLACE_INSIDE;
    /* Other readers of these files trim blanks. */
    if (place == GIT_PLACE_OUTSIDE || target[0] == ' ' ||
        (inside && (resolve_path(view, &work, target, &directory) < 0 ||
                    policy_judge(git->policy, &directory, S_IFDIR, NULL) == VERDICT_HIDE)))
        return layout_refuse(git, path, ROLE_DOT_GIT);
    int result = inside ? check_pointed_directory(view, &directory) : GIT_PROCEED;
    if (result == GIT_PROCEED)
        result = reach_of_repository(view, inside ? &directory : NULL, &work, &paths);
    if (result == GIT_PROCEED)
        result = named_check_new(view, path, &paths);
    return result == GIT_PROCEED && inside && paths.relative ? named_pin_target(git, &spelt)
                                                             : result;
}

/* Only git's own arrangement, in which "worktrees" marks the common directory for as long as the
 * pointer stays in its place. */
static bool is_fit_commondir(const struct path *path, const struct content *content)
{
    char target[PATH_MAX];
    struct path directory;
    path_parent(&directory, path);
    return layout_is_worktree_entry(&directory) &&
           (content->size == 0 || (git_pointer_parse_line(content->bytes, content->size, target) &&
                                   (text_equal(target, "../..") || text_equal(target, "../../"))));
}

int content_check_pointer(const struct view *view, const struct path *path, enum git_role role,
                          const struct content *content)
{
    char target[PATH_MAX];
    if (role == ROLE_COMMONDIR && is_fit_commondir(path, content))
        return GIT_PROCEED;
    if (role == ROLE_DOT_GIT && content->size == 0) {
        recall_drop(view->git, path); /* this is not the file that was emptied */
        return named_check_repository(view, path, NULL);
    }
    if (role == ROLE_DOT_GIT && git_pointer_parse_gitfile(content->bytes, content->size, target))
        return content_check_target(view, path, target);
    return layout_refuse(view->git, path, role);
}

static int check_carried_target(const struct view *view, const char *target, enum git_role role)
{
    struct path base, place;
    path_parent(&base, view->to);
    bool leaves = target[0] != '/' &&
                  git_pointer_place(view->git->policy, &base, target, &place) == GIT_PLACE_OUTSIDE;
    return leaves ? layout_refuse(view->git, view->from, role) : GIT_PROCEED;
}

static int judge_carried_setting(void *context, const struct git_setting *setting)
{
    return git_setting_is(setting, "core", "worktree") && setting->value
               ? check_carried_target(context, setting->value, ROLE_CONFIG)
               : GIT_PROCEED;
}

int content_check_carried(const struct view *view)
{
    enum git_role role = layout_role(&(struct view){view->git}, view->from, S_IFREG);
    AUTO_CONTENT struct content content = {0};
    char target[PATH_MAX];
    if (role != ROLE_CONFIG && role != ROLE_DOT_GIT)
        return GIT_PROCEED;
    int result = view_read(view, view->to, GIT_CONFIG_MAX_BYTES, &content);
    if (result == 0 && role == ROLE_CONFIG)
        result = git_config_parse(content.bytes, content.size, judge_carried_setting, (void *)view,
                                  NULL);
    else if (result == 0 && git_pointer_parse_gitfile(content.bytes, content.size, target))
        result = check_carried_target(view, target, role);
    return result == -EBADMSG ? GIT_PROCEED : result;
}
