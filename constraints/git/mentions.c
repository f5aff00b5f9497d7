#include "constraints/git/mentions.h"

#include "base/cleanup.h"
#include "base/text.h"

#include <string.h>

/* With or without a subsection. Aliases are left out: the user runs those, as any other script. */
static const struct {
    const char *section, *name; /* a NULL name is any */
    enum git_mention kind;
} KEYS[] = {
    {"include", "path", GIT_MENTION_INCLUDE},
    {"includeif", "path", GIT_MENTION_INCLUDE},
    {"core", "hookspath", GIT_MENTION_HOOKS},
    {"init", "templatedir", GIT_MENTION_TEMPLATE},
    {"core", "fsmonitor", GIT_MENTION_PROGRAM},
    {"core", "sshcommand", GIT_MENTION_PROGRAM},
    {"core", "askpass", GIT_MENTION_PROGRAM},
    {"core", "editor", GIT_MENTION_PROGRAM},
    {"core", "pager", GIT_MENTION_PROGRAM},
    {"core", "gitproxy", GIT_MENTION_PROGRAM},
    {"core", "alternaterefscommand", GIT_MENTION_PROGRAM},
    {"credential", "helper", GIT_MENTION_PROGRAM},
    {"diff", "external", GIT_MENTION_PROGRAM},
    {"diff", "command", GIT_MENTION_PROGRAM},
    {"diff", "textconv", GIT_MENTION_PROGRAM},
    {"difftool", "cmd", GIT_MENTION_PROGRAM},
    {"filter", "clean", GIT_MENTION_PROGRAM},
    {"filter", "smudge", GIT_MENTION_PROGRAM},
    {"filter", "process", GIT_MENTION_PROGRAM},
    {"gpg", "program", GIT_MENTION_PROGRAM},
    {"gpg", "defaultkeycommand", GIT_MENTION_PROGRAM},
    {"hook", "command", GIT_MENTION_PROGRAM},
    {"interactive", "difffilter", GIT_MENTION_PROGRAM},
    {"lfs", "path", GIT_MENTION_PROGRAM},
    {"merge", "driver", GIT_MENTION_PROGRAM},
    {"mergetool", "cmd", GIT_MENTION_PROGRAM},
    {"pager", NULL, GIT_MENTION_PROGRAM},
    {"remote", "uploadpack", GIT_MENTION_PROGRAM},
    {"remote", "receivepack", GIT_MENTION_PROGRAM},
    {"sequence", "editor", GIT_MENTION_PROGRAM},
    {"submodule", "update", GIT_MENTION_PROGRAM},
    {"trailer", "cmd", GIT_MENTION_PROGRAM},
    {"trailer", "command", GIT_MENTION_PROGRAM},
};

#define SEPARATORS " \t\n;|&<>()"

struct listener {
    const char *home;
    git_mention_visitor *visit;
    void *context;
};

static int mention(const struct listener *listener, enum git_mention kind, const char *path)
{
    if (!listener->home || !text_starts_with(path, "~/"))
        return listener->visit(listener->context, kind, path);
    AUTO_FREE char *whole = text_format("%s%s", listener->home, path + 1);
    return whole ? listener->visit(listener->context, kind, whole) : -ENOMEM;
}

/* Copies the shell word at *command without its quotes, and moves past it. */
static void take_word(const char **command, char *word)
{
    const char *at = *command;
    for (char quote = '\0'; *at && (quote || !strchr(SEPARATORS, *at)); at++) {
        if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else if (*at == '\\' && quote != '\'' && at[1])
            *word++ = *++at;
        else
            *word++ = *at;
    }
    *word = '\0';
    *command = *at ? at + 1 : at;
}

/* A first word without a slash is looked for on PATH. */
static bool looks_like_path(const char *word, bool is_first)
{
    static const char *const SCRIPTS[] = {".sh", ".py", ".js", ".pl", ".rb"};
    for (size_t i = 0; !is_first && i < COUNT_OF(SCRIPTS); i++)
        if (text_ends_with(word, SCRIPTS[i]))
            return true;
    return word[0] != '-' && strchr(word, '/');
}

/* A quoted word may be a command in turn, as after `sh -c`. */
static int mention_words(const struct listener *listener, const char *command, bool is_inner)
{
    AUTO_FREE char *word = malloc(strlen(command) + 1);
    int result = word ? 0 : -ENOMEM;
    command += command[0] == '!';
    for (bool is_first = true; result == 0 && *command; is_first = false) {
        take_word(&command, word);
        if (looks_like_path(word, is_first))
            result = mention(listener, GIT_MENTION_PROGRAM, word);
        if (result == 0 && !is_inner && strpbrk(word, SEPARATORS))
            result = mention_words(listener, word, true);
    }
    return result;
}

int git_mentions_of(const struct git_setting *setting, const char *home, git_mention_visitor *visit,
                    void *context)
{
    struct listener listener = {home, visit, context};
    if (!setting->value || !setting->value[0])
        return 0;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (text_equal(KEYS[i].section, setting->section) &&
            (!KEYS[i].name || text_equal(KEYS[i].name, setting->name)))
            return KEYS[i].kind == GIT_MENTION_PROGRAM
                       ? mention_words(&listener, setting->value, false)
                       : mention(&listener, KEYS[i].kind, setting->value);
    return 0;
}
