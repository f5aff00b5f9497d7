/* Creating, writing and changing a file where it lies. */
#include "base/text.h"
#include "constraints/git/config.h"
#include "constraints/git/hooks.h"
#include "fs/guard/git/internal.h"

#include <string.h>

int edits_role(struct git_guard *git, const struct path *path, mode_t type, struct path *twin)
{
    enum git_role role = layout_role(&(struct view){git}, path, type);
    if (role != ROLE_NONE)
        return (int)role;
    int covered = named_covers(git, path, type, twin);
    return covered > 0 ? ROLE_NAMED : covered;
}

/* Each npm install writes these again, with the bytes that they have. */
static bool is_huskys(const struct path *path)
{
    struct path directory;
    path_parent(&directory, path);
    return text_equal(path_name(&directory), "_");
}

static int find_lfs_setting(void *context, const struct git_setting *setting)
{
    (void)context;
    return text_equal(setting->section, "lfs") ||
           (setting->subsection && text_equal(setting->subsection, "lfs"));
}

/* Whether git-lfs may be about to install this hook: it marks the repository first. A copy of a
 * repository may get its hooks before its config. */
static bool is_lfs_hook(struct git_guard *git, const struct path *path)
{
    const struct view view = {git};
    AUTO_CONTENT struct content content = {0};
    struct path config;
    if (!git_hook_is_lfs_name(path_name(path)) || git_parent_name(path) != GIT_NAME_HOOKS)
        return false;
    return view_may_have(&view, path, "../../lfs") || !view_may_have(&view, path, "../../config") ||
           (view_join(&config, path, "../../config") == 0 &&
            view_read(&view, &config, GIT_CONFIG_MAX_BYTES, &content) == 0 &&
            git_config_parse(content.bytes, content.size, find_lfs_setting, NULL, NULL) == 1);
}

/* How git init finds out whether the disk has links. */
static bool is_link_probe(const struct path *path, const char *target)
{
    const char *name = path_name(path);
    return name[0] == 't' && strlen(name) == strlen("tXXXXXX") && text_equal(target, "testing");
}

/* In a new linked worktree, one hook may lead to another beside it, as in the main one. A
 * sample is no target, as the sandbox may write one. */
static bool is_twin_link(struct git_guard *git, const struct path *parent, const struct path *twin,
                         const char *target)
{
    char original[PATH_MAX];
    return twin->length > 0 && !strchr(target, '/') && !text_equal(target, "..") &&
           !git_hook_is_inert(target) && view_read_link(&(struct view){git}, twin, original) == 0 &&
           text_equal(original, target) && named_covers(git, parent, S_IFDIR, NULL) == 1;
}

int edits_check_link(struct git_guard *git, const struct path *path, const char *target)
{
    const struct view view = {git};
    struct path parent, directory, twin;
    int role = edits_role(git, path, S_IFLNK, &twin);
    if (role < 0)
        return role;
    path_parent(&parent, path);
    if (role == ROLE_DOT_GIT && resolve_path(&view, &parent, target, &directory) == 0 &&
        layout_is_git_directory(&view, &directory))
        return content_check_target(&view, path, target);
    if (role == ROLE_NAMED && is_twin_link(git, &parent, &twin, target))
        return GIT_PROCEED;
    if (role != ROLE_NONE)
        return layout_refuse(git, path, role);
    if (layout_is_gits_own(&view, path) && !is_link_probe(path, target))
        return git_refuse(git, path, "link in a git directory");
    return named_check_beneath(git, path, NULL);
}

/* A new linked worktree may get the hooks that the main one has. */
static bool has_twin(struct git_guard *git, const struct path *twin, mode_t mode)
{
    struct stat st;
    return twin->length > 0 && view_stat(&(struct view){git}, twin, &st) == 0 &&
           (st.st_mode & S_IFMT) == (mode & S_IFMT) &&
           (!(mode & S_IXUSR) || (st.st_mode & S_IXUSR));
}

static bool may_start_empty(struct git_guard *git, const struct git_operation *operation,
                            enum git_role role, const struct path *twin)
{
    const struct path *path = operation->path;
    bool regular = S_ISREG(operation->mode), directory = S_ISDIR(operation->mode);
    switch (role) {
    case ROLE_CONFIG:
    case ROLE_COMMONDIR:
        return regular;
    case ROLE_DOT_GIT:
        return regular || directory;
    case ROLE_HOOKS:
        return directory;
    case ROLE_HOOK:
        return regular && is_lfs_hook(git, path);
    default:
        return has_twin(git, twin, operation->mode) ||
               (regular && is_huskys(path) && recall_find(git, path));
    }
}

int edits_check_create(struct git_guard *git, const struct git_operation *operation)
{
    const struct view view = {git};
    const struct path *path = operation->path;
    struct path twin;
    int result = vet_completion(&view, path);
    if (result != GIT_PROCEED)
        return result;
    if (operation->target)
        return edits_check_link(git, path, operation->target);
    int role = edits_role(git, path, operation->mode, &twin);
    if (role <= ROLE_NONE)
        return role;
    if (!may_start_empty(git, operation, role, &twin))
        return layout_refuse(git, path, role);
    if (role == ROLE_DOT_GIT && S_ISDIR(operation->mode))
        return named_check_repository(&view, path, path);
    return role == ROLE_DOT_GIT || role == ROLE_COMMONDIR
               ? content_check_pointer(&view, path, role, &(struct content){0})
               : GIT_PROCEED;
}

static bool same_bytes(const struct content *known, const struct content *fresh)
{
    return known && known->size == fresh->size &&
           memcmp(known->bytes, fresh->bytes, fresh->size) == 0;
}

static bool is_known_script(struct git_guard *git, const struct path *path, enum git_role role,
                            const struct path *twin, const struct content *fresh)
{
    AUTO_CONTENT struct content original = {0};
    if (role == ROLE_HOOK)
        return git_hook_is_lfs_script(path_name(path), fresh->bytes, fresh->size);
    if (is_huskys(path) && same_bytes(recall_find(git, path), fresh))
        return true;
    return twin->length > 0 &&
           view_read(&(struct view){git}, twin, GIT_SCRIPT_MAX_BYTES, &original) == 0 &&
           same_bytes(&original, fresh);
}

/* The file must be harmless after each write, since the host may run git at any moment. */
static int check_append(struct git_guard *git, const struct git_operation *operation,
                        enum git_role role, const struct path *twin)
{
    const struct view view = {git};
    const struct path *path = operation->path;
    AUTO_CONTENT struct content old = {0};
    int result = view_read(&view, path, GIT_CONFIG_MAX_BYTES, &old);
    if (result < 0)
        return result == -EFBIG ? layout_refuse(git, path, role) : result;
    size_t size = old.size + operation->size;
    if (size > GIT_CONFIG_MAX_BYTES ||
        (operation->offset != STORE_APPEND && operation->offset != (off_t)old.size))
        return layout_refuse(git, path, role);
    AUTO_CONTENT struct content fresh = {malloc(size + 1), size};
    if (!fresh.bytes)
        return -ENOMEM;
    memcpy(mempcpy(fresh.bytes, old.bytes, old.size), operation->bytes, operation->size);
    if (role == ROLE_CONFIG)
        return content_check_config(&view, path, &old, &fresh);
    if (role == ROLE_DOT_GIT || role == ROLE_COMMONDIR)
        return content_check_pointer(&view, path, role, &fresh);
    return is_known_script(git, path, role, twin, &fresh) ? GIT_PROCEED
                                                          : layout_refuse(git, path, role);
}

static bool is_rewritten_in_place(const struct path *path, enum git_role role)
{
    return role == ROLE_DOT_GIT || role == ROLE_COMMONDIR ||
           (role == ROLE_NAMED && is_huskys(path));
}

int edits_check_write(struct git_guard *git, const struct git_operation *operation)
{
    struct path twin;
    int role = edits_role(git, operation->path, S_IFREG, &twin);
    if (role <= ROLE_NONE)
        return role;
    if (operation->action == GIT_ALLOCATE || role == ROLE_HOOKS)
        return layout_refuse(git, operation->path, role);
    int result = check_append(git, operation, role, &twin);
    if (result == GIT_REFUSED && is_rewritten_in_place(operation->path, role))
        (void)recall_restore(git, operation->path); /* at worst it stays empty, which is safe */
    return result;
}

static int check_resize(struct git_guard *git, const struct path *path, enum git_role role,
                        off_t from, off_t to)
{
    if (from == 0 && to == 0)
        return GIT_PROCEED;
    bool emptied = to == 0 && is_rewritten_in_place(path, role) && recall_keep(git, path) == 0;
    return emptied ? GIT_PROCEED : layout_refuse(git, path, role);
}

/* The mode of a script decides whether git runs it. */
static int check_mode(struct git_guard *git, const struct path *path, enum git_role role,
                      mode_t from, mode_t to)
{
    if ((role != ROLE_HOOK && role != ROLE_NAMED) || S_ISDIR(from) || !((from ^ to) & ALLPERMS))
        return GIT_PROCEED;
    if (role == ROLE_HOOK)
        return vet_file(&(struct view){git}, path, role);
    bool same_use = is_huskys(path) && !((from ^ to) & S_IXUSR);
    return same_use ? GIT_PROCEED : layout_refuse(git, path, role);
}

int edits_check_change(struct git_guard *git, const struct git_operation *operation)
{
    const struct store_change *change = operation->change;
    const struct path *path = operation->path;
    struct stat st;
    if (!(change->fields & (CHANGE_SIZE | CHANGE_MODE)))
        return GIT_PROCEED;
    int role = edits_role(git, path, operation->mode, NULL);
    int result = role <= ROLE_NONE ? role : view_stat(&(struct view){git}, path, &st);
    if (role <= ROLE_NONE || result < 0)
        return result;
    if (change->fields & CHANGE_MODE)
        result = check_mode(git, path, role, st.st_mode, change->mode);
    if (result == GIT_PROCEED && (change->fields & CHANGE_SIZE))
        result = check_resize(git, path, role, st.st_size, change->size);
    return result;
}

int edits_note_removal(struct git_guard *git, const struct git_operation *operation)
{
    if (is_huskys(operation->path) && edits_role(git, operation->path, S_IFREG, NULL) == ROLE_NAMED)
        (void)recall_keep(git, operation->path); /* else it cannot be made again */
    return GIT_PROCEED;
}
