/* The commands, one file each, and what they share: parsing, --help and the way they fail. */
#pragma once

#include "cli/options.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_REFUSED = 3 };

/* The groups of struct options that a command takes. Every command takes -q, -v and --help. */
enum option_group {
    OPTIONS_JSON = 1,
    OPTIONS_WORKSPACE = 2,
    OPTIONS_MOUNTS = 4,
    OPTIONS_BUNDLE = 8, /* --skip-unsafe, --bundle-charset, --max-bundle-* */
    OPTIONS_S3 = 16,    /* --s3-anonymous */
    OPTIONS_RULES = 32,
    OPTIONS_SANDBOX = 64,
};

/* An option of one command alone. */
struct command_flag {
    const char *name;  /* "max-size" */
    const char *value; /* "SIZE"; NULL if it takes none */
    const char *help;
};

struct invocation {
    struct options options;  /* with the configuration files applied */
    struct strings operands; /* without the COMMAND, which is in options.command */
    struct strings given;    /* the flags of those groups as typed, each as --NAME[=VALUE] */
    struct strings flags;    /* the command's own, in order, each as NAME[=VALUE] */
};

/* The last value of one of the command's own flags: "" if it takes none, NULL if not given. */
const char *invocation_flag(const struct invocation *invocation, const char *name);

struct command {
    const char *name;
    const char *operands; /* for the usage line: "NAME LOCAL PATH" */
    const char *summary;
    size_t min_operands, max_operands;
    unsigned groups;
    const struct command_flag *flags; /* ends with a zeroed row; may be NULL */
    bool takes_command;               /* the first word past the operands starts a COMMAND */
    bool fails_with_125;              /* whatever the error's kind */
    /* An exit code, or a negative errno with *error set, which main() prints, as JSON if asked. */
    int (*run)(struct invocation *invocation, struct error *error);
};

#define WEAK __attribute__((weak))
extern const struct command command_run WEAK, command_mount WEAK, command_umount WEAK,
    command_start WEAK, command_exec WEAK, command_put WEAK, command_get WEAK, command_ls WEAK,
    command_rm WEAK, command_ps WEAK, command_logs WEAK, command_ttl WEAK, command_stop WEAK,
    command_destroy WEAK, command_pack WEAK, command_verify WEAK, command_sync WEAK,
    command_recover WEAK, command_explain WEAK, command_audit WEAK, command_doctor WEAK;
