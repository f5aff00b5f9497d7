/* What a launch says before the command starts. The kernel refuses to open a denied file by itself,
 * so no log will ever name one: this is the user's only hint. */
#include "cli/plan.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/unlanded.h"

#include <dirent.h>
#include <string.h>

enum {
    MAX_EXAMINED = 1000, /* of the root's entries, so that launch time stays flat */
    MAX_NAMED = 8,       /* fits a line or two */
};

DEFINE_CLEANUP(DIR *, closedir)

struct denied_names {
    char *text;
    size_t count;
    bool liftable; /* by --allow */
};

static void examine(struct policy *policy, const struct dirent *entry, struct denied_names *denied)
{
    struct path path;
    struct refusal why;
    path_set_root(&path);
    mode_t type = entry->d_type == DT_UNKNOWN ? S_IFREG : DTTOIF(entry->d_type);
    if (path_push(&path, entry->d_name) < 0 ||
        policy_judge(policy, &path, type, &why) != VERDICT_DENY)
        return;
    denied->liftable |= why.allow && text_starts_with(why.allow, "--allow");
    if (++denied->count > MAX_NAMED)
        return;
    AUTO_FREE char *before = denied->text;
    denied->text = text_format("%s%s%s", before ? before : "", before ? ", " : "", entry->d_name);
}

static void name_denied_files(const struct mount *workspace)
{
    CLEANUP(closedirp) DIR *root = opendir(workspace->real_source);
    struct denied_names denied = {0};
    const struct dirent *entry;
    for (size_t seen = 0; root && seen < MAX_EXAMINED && (entry = readdir(root)); seen++)
        examine(workspace->policy, entry, &denied);
    if (denied.text)
        log_note("denied in the workspace: %s%s%s", denied.text,
                 denied.count > MAX_NAMED ? " and more" : "",
                 denied.liftable ? " (--allow NAME lifts a built-in rule)" : "");
    free(denied.text);
}

void plan_announce(const struct plan *plan)
{
    if (log_get_level() == LOG_LEVEL_QUIET)
        return;
    ARRAY_FOR_EACH (note, &plan->sandbox.notes)
        log_note("%s", *note);
    if (plan->options->workspace)
        name_denied_files(plan->mounts.items);
    if (deliveries_mention)
        deliveries_mention();
}
