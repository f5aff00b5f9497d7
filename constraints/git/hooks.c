#include "constraints/git/hooks.h"

#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

const char *const git_hook_names[] = {
    "applypatch-msg",
    "commit-msg",
    "fsmonitor-watchman",
    "p4-changelist",
    "p4-post-changelist",
    "p4-pre-submit",
    "p4-prepare-changelist",
    "post-applypatch",
    "post-checkout",
    "post-commit",
    "post-index-change",
    "post-merge",
    "post-receive",
    "post-rewrite",
    "post-update",
    "pre-applypatch",
    "pre-auto-gc",
    "pre-commit",
    "pre-merge-commit",
    "pre-push",
    "pre-rebase",
    "pre-receive",
    "prepare-commit-msg",
    "proc-receive",
    "push-to-checkout",
    "reference-transaction",
    "sendemail-validate",
    "update",
    NULL,
};

bool git_hook_is_inert(const char *name)
{
    /* rsync first writes ".NAME.XXXXXX". */
    return text_ends_with(name, ".sample") || fnmatch(".*.sample.??????", name, 0) == 0 ||
           text_equal(name, ".gitignore");
}

bool git_hook_is_lfs_name(const char *name)
{
    return text_equal(name, "pre-push") || text_equal(name, "post-checkout") ||
           text_equal(name, "post-commit") || text_equal(name, "post-merge");
}

struct script {
    const char *at, *end;
};

static bool take(struct script *script, const char *text)
{
    size_t length = strlen(text);
    if ((size_t)(script->end - script->at) < length || memcmp(script->at, text, length) != 0)
        return false;
    script->at += length;
    return true;
}

/* The wording differs between releases. Between double quotes, none of this is special to sh. */
static void skip_message(struct script *script)
{
    while (script->at < script->end) {
        if (take(script, "\\n"))
            continue;
        if (*script->at < ' ' || *script->at > '~' || strchr("\"$`\\", *script->at))
            return;
        script->at++;
    }
}

bool git_hook_is_lfs_script(const char *name, const char *script, size_t size)
{
    struct script rest = {script, script + size};
    if (!git_hook_is_lfs_name(name) ||
        !take(&rest, "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ") ||
        !(take(&rest, "echo >&2 \"") || take(&rest, "printf >&2 \"\\n%s\\n\\n\" \"")))
        return false;
    skip_message(&rest);
    return take(&rest, "\"; exit 2; }\ngit lfs ") && take(&rest, name) &&
           take(&rest, " \"$@\"\n") && rest.at == rest.end;
}
