/* The known agents. --agent-state binds only the entries that a row names into the sandbox's own
 * home. So a hook under any other name, or one that an agent gains later, never reaches the host.
 */
#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/sandbox/planner.h"

#include <fcntl.h>
#include <string.h>

/* Claude Code's file grows with its history, and has been seen at tens of megabytes. */
#define SETTINGS_MAX_BYTES (64 * MIB)

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Paths are relative to the home directory. Any list may be NULL. */
static const struct agent {
    const char *name;
    const char *login;           /* writable, for refreshed tokens */
    const char *const *keys;     /* variables that serve as a login */
    const char *const *history;  /* writable */
    const char *const *settings; /* read-only: they name hooks and MCP servers, or instruct */
    const char *copied;          /* names such things too, but the agent must write it */
    const char *const *hosts;    /* its API and its token refresh */
    /* Its own sandbox needs user namespaces or a container engine, and so cannot nest. */
    const char *const *unsandbox_arguments;
    const char *unsandbox_variable;
    const char *sandbox_settings; /* if set, the sandbox is on only where this file speaks of it */
} agents[] = {
    {
        .name = "claude",
        .login = ".claude/.credentials.json",
        .keys = LIST("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
        .history = LIST(".claude/projects", ".claude/todos", ".claude/history.jsonl"),
        .settings =
            LIST(".claude/settings.json", ".claude/settings.local.json", ".claude/CLAUDE.md",
                 ".claude/keybindings.json", ".claude/hooks", ".claude/commands", ".claude/agents",
                 ".claude/skills", ".claude/rules", ".claude/plugins"),
        .copied = ".claude.json",
        .hosts = LIST("api.anthropic.com", "console.anthropic.com", "platform.claude.com"),
        .unsandbox_arguments = LIST("--settings", "{\"sandbox\":{\"enabled\":false}}"),
        .sandbox_settings = ".claude/settings.json",
    },
    {
        .name = "codex",
        .login = ".codex/auth.json",
        .keys = LIST("OPENAI_API_KEY", "CODEX_API_KEY"),
        .history = LIST(".codex/sessions", ".codex/history.jsonl"),
        .settings = LIST(".codex/config.toml", ".codex/hooks.json", ".codex/AGENTS.md",
                         ".codex/prompts", ".codex/rules", ".codex/skills"),
        .hosts = LIST("api.openai.com", "auth.openai.com", "chatgpt.com"),
        .unsandbox_arguments = LIST("-c", "sandbox_mode=\"danger-full-access\""),
    },
    {
        .name = "gemini",
        .login = ".gemini/oauth_creds.json",
        .keys = LIST("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT"),
        .history = LIST(".gemini/google_accounts.json"),
        .settings =
            LIST(".gemini/settings.json", ".gemini/trustedFolders.json", ".gemini/GEMINI.md",
                 ".gemini/.env", ".gemini/commands", ".gemini/extensions"),
        .hosts = LIST("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com",
                      "oauth2.googleapis.com"),
        .unsandbox_variable = "GEMINI_SANDBOX=false",
    },
    {
        .name = "opencode",
        .login = ".local/share/opencode/auth.json",
        .keys =
            LIST("OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"),
        .history = LIST(".local/share/opencode/storage"),
        .settings = LIST(".config/opencode"),
        .hosts = LIST("opencode.ai", "models.dev", "api.anthropic.com", "api.openai.com",
                      "openrouter.ai"),
    },
    {
        .name = "aider",
        .keys = LIST("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "DEEPSEEK_API_KEY",
                     "OPENROUTER_API_KEY"),
        /* Its keys are loaded as variables, which could name programs to run. */
        .settings = LIST(".aider/oauth-keys.env", ".aider.conf.yml", ".aider.model.settings.yml"),
        .hosts = LIST("api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com",
                      "api.deepseek.com", "openrouter.ai"),
    },
};

static const char agent_names[] = "claude, codex, gemini, opencode and aider";

static const struct agent *find_agent(const struct options *options)
{
    for (size_t i = 0; options->command.count > 0 && i < COUNT_OF(agents); i++)
        if (text_equal(basename(options->command.items[0]), agents[i].name))
            return &agents[i];
    return NULL;
}

int agent_api_hosts(const struct options *options, struct strings *hosts, struct error *error)
{
    const struct agent *agent = find_agent(options);
    if (!agent)
        return error_usage(error, "--agent-network knows only %s; name the hosts with --allow-host",
                           agent_names);
    return strings_add_all(hosts, agent->hosts) < 0 ? error_no_memory(error) : 0;
}

static const char *on_host(struct planner *planner, const char *entry)
{
    return planner_text(planner, "%s/%s", planner->host_home, entry);
}

static const char *in_sandbox(struct planner *planner, const char *entry)
{
    return planner_text(planner, "%s/%s", planner->spec->home, entry);
}

/* Gives the number of entries that the host has. */
static int bind_entries(struct planner *planner, const char *const *entries, enum bind_access mode)
{
    int count = 0;
    for (; entries && *entries; entries++) {
        const char *path = on_host(planner, *entries);
        if (path && access(path, F_OK) < 0)
            continue;
        int result =
            binds_add_checked(planner, "--agent-state", path, in_sandbox(planner, *entries), mode);
        if (result < 0)
            return result;
        count++;
    }
    return count;
}

/* *text stays NULL if there is no such file. */
static int read_entry(struct planner *planner, const char *entry, char **text)
{
    const char *path = on_host(planner, entry);
    int result = path ? io_read_file(AT_FDCWD, path, SETTINGS_MAX_BYTES, text, NULL) : -ENOMEM;
    if (result < 0 && result != -ENOENT)
        return error_system(planner->error, result, "--agent-state: cannot read ~/%s", entry);
    return 0;
}

static int copy_entry(struct planner *planner, const char *entry)
{
    AUTO_FREE char *text = NULL;
    int result = entry ? read_entry(planner, entry, &text) : 0;
    return text ? planner_add_file(planner, in_sandbox(planner, entry), text) : result;
}

static int give_login(struct planner *planner, const struct agent *agent)
{
    int found = bind_entries(planner, LIST(agent->login), BIND_WRITE);
    for (const char *const *key = agent->keys; found >= 0 && *key; key++)
        if (getenv(*key))
            found = planner_pass_variable(planner, *key) < 0 ? -ENOMEM : 1;
    if (found != 0 || !agent->login || planner->spec->kept_home)
        return found < 0 ? found : 0;
    return planner_add(planner, &planner->plan->notes,
                       "%s has no login in ~/%s; log in on the host first, or keep a login made "
                       "inside with --home NAME",
                       agent->name, agent->login);
}

static int give_state(struct planner *planner, const struct agent *agent)
{
    if (!planner->host_home)
        return error_set(planner->error, -ENOENT, "--agent-state needs a home directory; set HOME");
    int result = give_login(planner, agent);
    if (result >= 0)
        result = bind_entries(planner, agent->history, BIND_WRITE);
    if (result >= 0)
        result = bind_entries(planner, agent->settings, BIND_READ);
    if (result >= 0)
        result = copy_entry(planner, agent->copied);
    if (result < 0)
        return result;
    return planner_add(planner, &planner->plan->grants,
                       "--agent-state: the login and history of %s, and its settings read-only",
                       agent->name);
}

static int insert_arguments(struct planner *planner, const char *const *arguments)
{
    struct strings *argv = &planner->spec->argv;
    AUTO_STRINGS struct strings old = *argv;
    *argv = (struct strings){0};
    if (strings_add(argv, old.items[0]) < 0 || strings_add_all(argv, arguments) < 0 ||
        strings_add_all(argv, (const char *const *)old.items + 1) < 0)
        return error_no_memory(planner->error);
    return 0;
}

static int turn_off_inner_sandbox(struct planner *planner, const struct agent *agent)
{
    if (agent->unsandbox_variable)
        return environment_apply(&planner->spec->environment, agent->unsandbox_variable,
                                 planner->error);
    if (agent->sandbox_settings) {
        AUTO_FREE char *text = NULL;
        int result =
            planner->options->agent_state ? read_entry(planner, agent->sandbox_settings, &text) : 0;
        if (!text || !strstr(text, "\"sandbox\""))
            return result;
    }
    return insert_arguments(planner, agent->unsandbox_arguments);
}

static bool was_given_key(const struct options *options, const struct agent *agent)
{
    for (size_t i = 0; i < options->env.count; i++)
        for (const char *const *key = agent->keys; *key; key++)
            if (text_starts_with(options->env.items[i], *key))
                return true;
    return false;
}

static int add_hints(struct planner *planner, const struct agent *agent)
{
    const struct options *options = planner->options;
    struct strings *notes = &planner->plan->notes;
    int result = 0;
    if (!options->network && !options->agent_network && options->allow_hosts.count == 0 &&
        options->host_ports.count == 0)
        result = planner_add(planner, notes,
                             "%s cannot reach its model: there is no network; add --agent-network "
                             "(its API alone) or --network",
                             agent->name);
    if (result == 0 && !options->agent_state && !planner->spec->kept_home &&
        !was_given_key(options, agent))
        result = planner_add(planner, notes,
                             "%s starts logged out; add --agent-state for its login", agent->name);
    return result;
}

int agents_plan(struct planner *planner)
{
    const struct agent *agent = find_agent(planner->options);
    bool wants_state = planner->options->agent_state;
    if (!agent)
        return !wants_state
                   ? 0
                   : planner_add(planner, &planner->plan->notes,
                                 "--agent-state gives this command nothing: it knows only %s",
                                 agent_names);
    int result = wants_state ? give_state(planner, agent) : 0;
    if (result == 0)
        result = turn_off_inner_sandbox(planner, agent);
    return result < 0 ? result : add_hints(planner, agent);
}
