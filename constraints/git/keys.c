#include "constraints/git/keys.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "constraints/link.h"

#include <limits.h>
#include <string.h>

/* Whether `word` is one of those in `list`, which `separator` parts. */
static bool is_listed(const char *list, char separator, const char *word, size_t length)
{
    for (const char *end;; list = end + 1) {
        end = strchrnul(list, separator);
        if ((size_t)(end - list) == length && memcmp(list, word, length) == 0)
            return true;
        if (!*end)
            return false;
    }
}

static bool is_text(const char *value)
{
    (void)value;
    return true;
}

/* A second line could become a command in a todo list, or a request to a helper. */
static bool is_line(const char *value)
{
    for (; value && *value; value++)
        if ((unsigned char)*value < ' ' || *value == '\x7f')
            return false;
    return true;
}

/* Git passes these on as arguments, where a dash would start an option. */
static bool is_word(const char *value)
{
    return value && value[0] != '-' && is_line(value);
}

static bool is_tree_file(const char *value)
{
    return is_word(value) && !strchr("~%:", value[0]) && link_stays_inside(value, 0);
}

/* ssh would take a user or host that starts with a dash for an option, and may hand either to a
 * shell in a ProxyCommand. */
static bool is_safe_login(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (strchr("`$;|&<>(){}'\"\\% ", text[i]) ||
            (text[i] == '-' && (i == 0 || strchr("@[", text[i - 1]))))
            return false;
    return true;
}

/* A remote's name, a path, or a URL of git's own transports: NAME::ADDRESS and any other scheme
 * start the program git-remote-NAME. */
static bool is_url(const char *value)
{
    if (!is_word(value))
        return false;
    size_t head = strcspn(value, ":/");
    if (value[head] != ':')
        return true;
    if (value[head + 1] == ':' && !memchr(value, '[', head))
        return false;
    if (!text_starts_with(value + head, "://"))
        return is_safe_login(value, memchr(value, '[', head) ? strcspn(value, "]") : head);
    const char *login = value + head + strlen("://");
    if (is_listed("ssh git git+ssh ssh+git", ' ', value, head))
        return is_safe_login(login, strcspn(login, "/"));
    return is_listed("https http file", ' ', value, head) && !strcasestr(login, "%0a") &&
           !strcasestr(login, "%0d");
}

struct row {
    const char *section; /* ".*" after it: with any subsection */
    const char *names;   /* parted by spaces; NULL is any */
    bool (*accepts)(const char *value);
    const char *values; /* parted by bars, where there is no function */
};

/* Left out on purpose, though they look harmless: alias.* (can pass -c or --exec),
 * rebase.instructionFormat (can add "exec" lines), branch.*.mergeOptions, pull.twohead and *.tool
 * (name programs), url.*, http.proxy and http.sslVerify (redirect credentials), core.protect*. */
static const struct row ROWS[] = {
    /* What init, clone and sparse-checkout write, and how files are stored and compared. */
    {"core",
     "repositoryformatversion filemode bare logallrefupdates symlinks ignorecase "
     "precomposeunicode sharedrepository sparsecheckout sparsecheckoutcone autocrlf eol safecrlf "
     "whitespace quotepath abbrev compression loosecompression bigfilethreshold longpaths "
     "preloadindex untrackedcache splitindex commitgraph multipackindex trustctime checkstat "
     "ignorestat fscache fsync fsyncmethod fsyncobjectfiles warnambiguousrefs packedgitlimit "
     "packedgitwindowsize deltabasecachelimit hidedotfiles",
     is_line},
    {"extensions",
     "objectformat compatobjectformat worktreeconfig preciousobjects relativeworktrees", is_line},
    {"extensions", "partialclone", is_url},
    {"extensions", "refstorage", NULL, "files|reftable"},
    {"index", "sparse version threads skiphash", is_line},
    {"feature", "manyfiles experimental", is_line},
    {"init", "defaultbranch", is_word},
    {"worktree", "guessremote userelativepaths", is_line},

    /* Keys that name a program, with the values that name none. */
    {"core", "hookspath", NULL, "/dev/null"},
    {"core", "fsmonitor", NULL, "false|no|off|0|"},
    {"core", "pager", NULL, "cat|"},
    {"core", "commentchar", NULL, "#|;|%|auto"}, /* a letter would turn comments into commands */
    {"merge.*", "driver", NULL, "true"},
    {"submodule.*", "update", NULL, "checkout|rebase|merge|none"},

    /* Files that git only reads, in the working tree. */
    {"core", "excludesfile attributesfile", is_tree_file},
    {"commit", "template", is_tree_file},
    {"blame", "ignorerevsfile", is_tree_file},

    /* Identity and signing. */
    {"user", "name email useconfigonly", is_line},
    {"user", "signingkey", is_word},
    {"author", "name email", is_line},
    {"committer", "name email", is_line},
    {"gpg", "format", NULL, "openpgp|x509|ssh"},

    /* Remotes, branches and submodules, with what gh and editors note about them. */
    {"remote", "pushdefault", is_url},
    {"remote.*", "url pushurl lfsurl lfspushurl", is_url},
    {"remote.*", "fetch push partialclonefilter", is_word},
    {"remote.*", "tagopt", NULL, "--tags|--no-tags"},
    {"remote.*",
     "mirror prune prunetags promisor skipdefaultupdate skipfetchall followremotehead gh-resolved "
     "glab-resolved",
     is_line},
    {"branch", "autosetupmerge autosetuprebase sort", is_line},
    {"branch.*", "remote pushremote", is_url},
    {"branch.*", "merge", is_word},
    {"branch.*",
     "rebase gh-merge-base vscode-merge-base github-pr-owner-number github-pr-base-branch "
     "gk-merge-base gk-merge-target gk-last-accessed gk-last-modified",
     is_line},
    {"branch.*", "description", is_text},
    {"submodule",
     "active recurse fetchjobs propagatebranches alternatelocation alternateerrorstrategy",
     is_line},
    {"submodule.*", "url", is_url},
    {"submodule.*", "branch", is_word},
    {"submodule.*", "active ignore shallow fetchrecursesubmodules", is_line},
    {"checkout", "defaultremote", is_url},
    {"http", "postbuffer version lowspeedlimit lowspeedtime maxrequests", is_line},
    {"protocol", "version", is_line},

    /* git-lfs. Its custom transfers and extensions are programs. */
    {"filter.*", "required", is_line},
    {"filter.*", "clean", NULL, "git-lfs clean -- %f"},
    {"filter.*", "smudge", NULL, "git-lfs smudge -- %f|git-lfs smudge --skip -- %f"},
    {"filter.*", "process", NULL, "git-lfs filter-process|git-lfs filter-process --skip"},
    {"lfs",
     "repositoryformatversion locksverify concurrenttransfers fetchinclude fetchexclude "
     "allowincompletepush skipdownloaderrors setlockablereadonly activitytimeout dialtimeout",
     is_line},
    {"lfs", "url pushurl", is_url},
    {"lfs.*", "access locksverify contenttype", is_line},

    /* How commands behave. */
    {"add", "ignoreerrors", is_line},
    {"am", "keepcr threeway", is_line},
    {"apply", "whitespace ignorewhitespace", is_word},
    {"checkout", "guess workers thresholdforparallelism", is_line},
    {"commit", "gpgsign cleanup status verbose", is_line},
    {"fetch",
     "prune prunetags recursesubmodules parallel fsckobjects writecommitgraph unpacklimit "
     "showforcedupdates negotiationalgorithm output all",
     is_line},
    {"merge",
     "ff conflictstyle log stat renames renamelimit directoryrenames renormalize autostash "
     "defaulttoupstream verbosity",
     is_line},
    {"merge.*", "name", is_line},
    {"pull", "rebase ff autostash", is_line},
    {"push", "default autosetupremote followtags recursesubmodules gpgsign useforceifincludes",
     is_line},
    {"rebase",
     "autosquash autostash updaterefs stat forkpoint missingcommitscheck abbreviatecommands "
     "rebasemerges",
     is_line},
    {"receive",
     "denycurrentbranch denynonfastforwards denydeletes denydeletecurrent fsckobjects autogc "
     "advertisepushoptions shallowupdate",
     is_line},
    {"rerere", "enabled autoupdate", is_line},
    {"tag", "gpgsign forcesignannotated sort", is_line},
    {"transfer", "fsckobjects unpacklimit", is_line},
    {"uploadpack", "allowfilter allowanysha1inwant allowreachablesha1inwant allowtipsha1inwant",
     is_line},

    /* Housekeeping. */
    {"gc",
     "auto autodetach autopacklimit aggressivedepth aggressivewindow bigpackthreshold cruftpacks "
     "packrefs writecommitgraph",
     is_line},
    {"gc", "pruneexpire reflogexpire reflogexpireunreachable worktreepruneexpire", is_word},
    {"maintenance", "auto autodetach strategy", is_line},
    {"pack", "threads window windowmemory depth compression packsizelimit deltacachesize", is_line},
    {"repack", "writebitmaps usedeltabaseoffset", is_line},

    /* What is shown. */
    {"advice", NULL, is_line},
    {"color", NULL, is_line},
    {"color.*", NULL, is_line},
    {"column", NULL, is_line},
    {"blame", "date showemail coloring markignoredlines markunblamablelines", is_line},
    {"diff",
     "algorithm renames renamelimit context colormoved colormovedws mnemonicprefix noprefix "
     "indentheuristic ignoresubmodules submodule relative wserrorhighlight",
     is_line},
    {"diff.*", "xfuncname wordregex binary", is_text},
    {"format", "pretty signoff subjectprefix numbered", is_line},
    {"grep", "linenumber column patterntype extendedregexp fullname", is_line},
    {"i18n", "commitencoding logoutputencoding", is_word},
    {"log", "date decorate follow abbrevcommit mailmap showroot showsignature excludedecoration",
     is_line},
    {"stash", "showpatch showstat showincludeuntracked", is_line},
    {"status",
     "short branch showstash showuntrackedfiles submodulesummary relativepaths aheadbehind renames",
     is_line},
};

static bool row_covers(const struct row *row, const struct git_setting *setting)
{
    size_t length = strcspn(row->section, ".");
    return strncmp(row->section, setting->section, length) == 0 && !setting->section[length] &&
           !row->section[length] == !setting->subsection &&
           (!row->names || is_listed(row->names, ' ', setting->name, strlen(setting->name)));
}

static bool row_accepts(const struct row *row, const char *value)
{
    if (row->accepts)
        return row->accepts(value);
    return value && is_listed(row->values, '|', value, strlen(value));
}

/* A remote without a URL is its own URL, and a submodule's name is a path under .git/modules. */
static bool is_harmless_subsection(const struct git_setting *setting)
{
    const char *subsection = setting->subsection;
    if (!subsection)
        return true;
    if (strnlen(subsection, PATH_MAX) == PATH_MAX)
        return false;
    if (text_equal(setting->section, "submodule"))
        return is_word(subsection) && link_stays_inside(subsection, 0);
    return text_equal(setting->section, "remote") ? is_url(subsection) : is_word(subsection);
}

enum git_key_verdict git_key_judge(const struct git_setting *setting)
{
    if (git_setting_is(setting, "core", "worktree"))
        return is_word(setting->value) ? GIT_KEY_WORKTREE : GIT_KEY_BAD_VALUE;
    for (const struct row *row = ROWS; row < ROWS + COUNT_OF(ROWS); row++)
        if (row_covers(row, setting))
            return row_accepts(row, setting->value) && is_harmless_subsection(setting)
                       ? GIT_KEY_HARMLESS
                       : GIT_KEY_BAD_VALUE;
    return GIT_KEY_UNLISTED;
}
