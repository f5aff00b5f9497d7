/* Recording changes of names. */
#include "constraints/beneath.h"
#include "fs/record/steps.h"

#include <string.h>

static bool begin(struct recorder *recorder, struct naming *naming, enum entry_kind kind)
{
    *naming = (struct naming){kind, .file.fd = -1, .other.fd = -1, .made = -1};
    return steps_begin(recorder);
}

/* False if nothing is there, or if the operation is bound to fail for the same reason. */
static bool locate(struct recorder *recorder, struct step *step, const struct path *path)
{
    step->path = path;
    step->fd = beneath_locate(recorder->root, path);
    if (step->fd == -EMFILE || step->fd == -ENFILE || step->fd == -ENOMEM)
        steps_give_up(recorder, step->fd);
    return step_observe(recorder, step);
}

/* A change of names moves its directory's times, so those are noted first. */
static void note_parent(struct recorder *recorder, const struct path *path)
{
    struct path parent;
    path_parent(&parent, path);
    if (recorder->has_parent && strcmp(parent.text, recorder->parent.text) == 0)
        return;
    AUTO_CLOSE int fd = beneath_locate(recorder->root, &parent);
    const struct known *known = fd < 0 ? NULL : steps_find(recorder, state_read_identity(fd));
    struct step step = {&parent, fd};
    path_copy(&recorder->parent, &parent);
    recorder->has_parent = (known && known->epoch == recorder->epoch) ||
                           (step_observe(recorder, &step) && S_ISDIR(step.found.mode) &&
                            step_append(recorder, &step, ENTRY_FOUND, NULL, OUTCOME_DONE) &&
                            step_learn(recorder, &step));
}

static void before_create(struct recorder *recorder, struct naming *naming, const struct path *path,
                          struct file_state expected)
{
    if (!begin(recorder, naming, ENTRY_CREATE))
        return;
    note_parent(recorder, path);
    naming->file = (struct step){path, -1, expected, .learned = KNOWN_MADE};
    step_append(recorder, &naming->file, ENTRY_CREATE, NULL, OUTCOME_PENDING);
}

void recorder_before_create(struct recorder *recorder, struct naming *naming,
                            const struct path *path, mode_t type)
{
    before_create(recorder, naming, path, (struct file_state){.mode = type & S_IFMT});
}

int recorder_before_link_file(struct recorder *recorder, struct naming *naming, int fd,
                              const struct path *to)
{
    struct file_state state = {0};
    int result = state_read(fd, &state, NULL);
    before_create(recorder, naming, to, (struct file_state){.mode = S_IFREG, .size = state.size});
    /* As for a deleted file: one with a name elsewhere, or in the record, would pass for new. */
    return result == 0 && state.links > 0 ? -ENOENT : result;
}

/* Saves a file that is about to lose its name, and appends its entry. True if it was moved. */
static bool save_loser(struct recorder *recorder, struct step *step, enum entry_kind kind)
{
    bool is_replaced = kind == ENTRY_FOUND;
    enum outcome_status status = is_replaced ? OUTCOME_BUSY : OUTCOME_PENDING;
    step->learned |= KNOWN_RENAMED;
    bool saves = step_needs_saving(recorder, step) && step_charge(recorder, step);
    const struct known *known = steps_find(recorder, step->found.identity);
    if (saves && !(known && known->busy) &&
        saved_may_move(&recorder->saved, step->fd, &step->found)) {
        step->flags = ENTRY_MOVED;
        if (!step_append(recorder, step, kind, NULL, status))
            return false;
        if (saved_move(&recorder->saved, step->entry, recorder->root, step->path, &step->found,
                       is_replaced) == 0)
            return true;
        step_cancel(recorder, step);
        saves = step_charge(recorder, step);
    }
    if (saves)
        step_copy(recorder, step, true);
    step_append(recorder, step, kind, NULL, status);
    return false;
}

bool recorder_before_remove(struct recorder *recorder, struct naming *naming,
                            const struct path *path, bool directory)
{
    if (!begin(recorder, naming, ENTRY_REMOVE))
        return false;
    note_parent(recorder, path);
    return locate(recorder, &naming->file, path) && S_ISDIR(naming->file.found.mode) == directory &&
           save_loser(recorder, &naming->file, ENTRY_REMOVE);
}

void recorder_before_link(struct recorder *recorder, struct naming *naming, const struct path *from,
                          const struct path *to)
{
    if (!begin(recorder, naming, ENTRY_LINK))
        return;
    note_parent(recorder, to);
    naming->file.learned = KNOWN_RENAMED;
    if (locate(recorder, &naming->file, from))
        step_append(recorder, &naming->file, ENTRY_LINK, to, OUTCOME_PENDING);
}

void recorder_before_rename(struct recorder *recorder, struct naming *naming,
                            const struct path *from, const struct path *to, unsigned flags)
{
    struct step *file = &naming->file, *other = &naming->other;
    if (!begin(recorder, naming, flags & RENAME_EXCHANGE ? ENTRY_EXCHANGE : ENTRY_RENAME))
        return;
    note_parent(recorder, from);
    note_parent(recorder, to);
    if (!locate(recorder, file, from))
        return;
    naming->to = to;
    file->learned = KNOWN_RENAMED;
    if (locate(recorder, other, to)) {
        /* Between two names of one file, a rename does nothing. */
        if ((flags & RENAME_NOREPLACE) || other->found.identity == file->found.identity)
            return;
        file->flags = ENTRY_REPLACES;
        if (flags & RENAME_EXCHANGE) {
            other->learned = KNOWN_RENAMED;
            step_append(recorder, other, ENTRY_FOUND, NULL, OUTCOME_BUSY);
        } else {
            save_loser(recorder, other, ENTRY_FOUND);
        }
    }
    step_append(recorder, file, naming->kind, to, OUTCOME_PENDING);
}

/* A change of names moves a file's ctime, and with it the stamp, though the file is the same. */
static struct file_state restamp(struct recorder *recorder, const struct step *step,
                                 const struct known *known)
{
    struct file_state now = step->found;
    if (S_ISDIR(now.mode))
        return now;
    if (state_read(step->fd, &now, NULL) < 0 ||
        !(known->busy || state_looks_same(&now, &step->found)))
        now.stamp = 0;
    else if (!known->busy && !(known->flags & (KNOWN_MADE | KNOWN_EDITED)))
        step_alias(recorder, now.stamp, step->found.stamp);
    return now;
}

static void finish(struct recorder *recorder, struct step *step, bool lost_name,
                   const struct path *arrival)
{
    struct known *known = step->entry ? step_learn(recorder, step) : NULL;
    if (!known)
        return;
    bool is_gone = lost_name && (S_ISDIR(step->found.mode) || step->found.links <= 1);
    struct file_state now = is_gone ? step->found : restamp(recorder, step, known);
    step_alias_index(recorder, arrival, step->fd, now.stamp);
    step_leave(recorder, known, &now);
    if (is_gone)
        steps_forget(recorder, known);
    if (S_ISDIR(step->found.mode))
        recorder->has_parent = false;
}

static void finish_create(struct recorder *recorder, struct step *step, int made)
{
    if (!step->entry || !(made >= 0 ? state_read(made, &step->found, NULL) == 0
                                    : locate(recorder, step, step->path))) {
        step_cancel(recorder, step);
        return;
    }
    step->continues = false;
    struct known *known = step_learn(recorder, step);
    if (known)
        step_leave(recorder, known, &step->found);
}

/* Dropping the link that saved it has moved its ctime. */
static void cancel_replacing(struct recorder *recorder, struct step *step)
{
    bool was_linked = step->flags & ENTRY_MOVED;
    struct file_state now;
    step_cancel(recorder, step);
    if (was_linked && state_read(step->fd, &now, NULL) == 0 && state_looks_same(&now, &step->found))
        step_alias(recorder, now.stamp, step->found.stamp);
}

int recorder_after_naming(struct recorder *recorder, struct naming *naming, int result)
{
    if (result < 0) {
        step_cancel(recorder, &naming->file);
        cancel_replacing(recorder, &naming->other);
    } else if (naming->kind == ENTRY_CREATE) {
        finish_create(recorder, &naming->file, naming->made);
    } else {
        finish(recorder, &naming->other, naming->kind == ENTRY_RENAME, NULL);
        finish(recorder, &naming->file, naming->kind == ENTRY_REMOVE, naming->to);
    }
    pthread_mutex_unlock(&recorder->lock);
    close_fd(&naming->file.fd);
    close_fd(&naming->other.fd);
    return result;
}
