/* Recording changes in place: of content, mode, times and attributes. */
#include "base/clock.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/text.h"
#include "fs/record/steps.h"

/* Copies of one file that come closer than this are a burst: someone else is writing it too. */
enum { BURST_GAP_MS = 1000 };

static int read_fd_path(int fd, char text[PATH_MAX])
{
    int length = or_errno(readlink(io_fd_path(fd).text, text, PATH_MAX - 1));
    text[length < 0 ? 0 : length] = '\0';
    return length;
}

/* The present name of an open file, whoever has renamed it. NULL if it has none beneath the root.
 */
static const struct path *find_name(struct recorder *recorder, const struct step *step,
                                    struct path *out)
{
    char root[PATH_MAX], file[PATH_MAX];
    int result = read_fd_path(recorder->root, root);
    if (result >= 0)
        result = read_fd_path(step->fd, file);
    if (result < 0)
        steps_give_up(recorder, result);
    const char *rest = result < 0 ? NULL : text_beneath(file, root);
    struct error ignored;
    struct file_state there;
    return rest && path_parse_found(rest, out, &ignored) == 0 &&
                   state_read_path(recorder->root, out, &there, NULL) == 0 &&
                   there.identity == step->found.identity
               ? out
               : NULL;
}

/* A file that two sides write in turn is saved at each turn. Only the latest copy is of use, and
 * a long burst of them is cut short, so that it does not take quadratic time. */
static uint64_t continue_burst(struct recorder *recorder, const struct step *step)
{
    struct known *known = steps_find(recorder, step->found.identity);
    if (!known || step->continues || known->epoch != recorder->epoch ||
        clock_ms() - known->copy.at_ms > BURST_GAP_MS)
        return 0;
    if (known->copy.entry && !(known->flags & KNOWN_RENAMED) && step->found.links == 1) {
        saved_discard(&recorder->saved, known->copy.entry, 0);
        budget_refund(&recorder->saved.budget, known->copy.charge);
        known->copy.entry = 0;
    }
    return known->copy.burst;
}

static struct known *append(struct recorder *recorder, struct step *step, bool writes)
{
    bool saves = writes && step_needs_saving(recorder, step);
    uint64_t burst = saves ? continue_burst(recorder, step) + (uint64_t)step->found.size : 0;
    if (saves && step_charge(recorder, step))
        step_copy(recorder, step, burst <= SAVED_MAX_IN_PLACE);
    step->flags |= writes ? ENTRY_WRITES : 0;
    step->learned |= writes ? KNOWN_WRITTEN : 0;
    struct known *known = step_append(recorder, step, ENTRY_FOUND, NULL, OUTCOME_BUSY)
                              ? step_learn(recorder, step)
                              : NULL;
    if (known && saves) {
        known->copy.entry = step->flags & ENTRY_COPIED ? step->entry : 0;
        known->copy.at_ms = clock_ms();
        known->copy.burst = burst;
        known->copy.charge = step->charge;
    }
    return known;
}

/* The inode's place in the table, once the journal says that it is being changed. */
static struct known *announce(struct recorder *recorder, struct edit *edit, bool writes)
{
    struct step *step = &edit->step;
    struct known *known = steps_find(recorder, step->found.identity);
    bool is_made = step->continues && (known->flags & KNOWN_MADE);
    bool is_covered = is_made || (step->continues && (!writes || (known->flags & KNOWN_WRITTEN)));
    bool has_other_names = !is_made && S_ISREG(step->found.mode) && step->found.links > 1;
    struct path name;
    if (!step->path && (!is_covered || has_other_names))
        step->path = find_name(recorder, step, &name);
    if (is_covered && has_other_names && step->path)
        is_covered = known->name == state_hash(step->path->text, step->path->length, 0);
    if (known)
        edit->before = *known;
    if (!is_covered)
        known = step->path || step->continues || S_ISREG(step->found.mode)
                    ? append(recorder, step, writes)
                    : NULL;
    step->path = NULL;
    if (known && known->busy++ == 0 && is_covered)
        step_leave(recorder, known, &step->found);
    return known;
}

void recorder_before_edit(struct recorder *recorder, struct edit *edit, const struct path *path,
                          int fd, bool writes)
{
    *edit = (struct edit){.step = {path, fd}};
    struct step *step = &edit->step;
    bool is_on = steps_begin(recorder);
    if (step_observe(recorder, step) && step->found.links > 0) {
        struct known *known = NULL;
        if (saved_is_moved(&recorder->saved, step->found.identity))
            saved_detach(&recorder->saved, step->found.identity);
        else if (is_on)
            known = announce(recorder, edit, writes);
        edit->is_recorded = known;
        edit->number = known ? ++known->begun : 0;
        edit->is_alone = known && known->busy == 1;
    }
    pthread_mutex_unlock(&recorder->lock);
}

/* For a change that failed without a trace. */
static void retract(struct recorder *recorder, struct edit *edit, struct known *known)
{
    step_cancel(recorder, &edit->step);
    if (!edit->step.continues) {
        steps_forget(recorder, known);
        return;
    }
    edit->before.link = known->link;
    *known = edit->before;
}

void recorder_after_edit(struct recorder *recorder, struct edit *edit, bool failed, int64_t size)
{
    if (!edit->is_recorded)
        return;
    LOCKED(&recorder->lock);
    const struct step *step = &edit->step;
    struct known *known = steps_find(recorder, step->found.identity);
    if (!known || known->busy == 0)
        return; /* it has lost its last name meanwhile */
    bool is_alone = --known->busy == 0 && edit->is_alone && edit->number == known->begun;
    struct file_state now = step->found;
    if (state_read(step->fd, &now, NULL) < 0 ||
        (is_alone && !failed && S_ISREG(now.mode) && now.size != size))
        now.stamp = 0;
    if (failed && is_alone && known->entry == step->entry && now.stamp == step->found.stamp) {
        retract(recorder, edit, known);
        return;
    }
    if (!edit->shows_in_stat || !is_alone || !now.stamp || !state_looks_same(&now, &step->found))
        known->flags |= KNOWN_EDITED;
    else if (!(known->flags & (KNOWN_MADE | KNOWN_EDITED)))
        step_alias(recorder, now.stamp, step->found.stamp);
    step_leave(recorder, known, &now);
}
