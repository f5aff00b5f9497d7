/* Functions return a negative errno. Those that can explain a failure to the user also fill a
 * struct error, which the command prints once, at the edge. */
#pragma once

#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum error_kind {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_REFUSED, /* by a constraint or limit: not an I/O error */
};

struct error {
    enum error_kind kind;
    int number;         /* negative errno */
    char code[32];      /* stable, for --json; docs/commands.md lists them */
    char message[2048]; /* the cause and the fix; raw bytes, escaped when printed */
};

/* Each fills *error and returns its negative errno. */

/* The code is "not_found" for -ENOENT, else "failed". */
int error_set(struct error *error, int number, const char *format, ...) PRINTF(3);
/* As error_set(), with ": " and the text of `number` appended. */
int error_system(struct error *error, int number, const char *format, ...) PRINTF(3);
/* A failure with a code of its own. */
int error_coded(struct error *error, int number, const char *code, const char *format, ...)
    PRINTF(4);
int error_usage(struct error *error, const char *format, ...) PRINTF(2);
int error_refuse(struct error *error, const char *code, const char *format, ...) PRINTF(3);
/* `what` was stored by a later release. */
int error_newer_format(struct error *error, const char *what, long long format, int newest);
int error_no_memory(struct error *error);
/* Puts "CONTEXT: " before the message that is there. */
int error_context(struct error *error, const char *format, ...) PRINTF(2);
/* Takes on the failure that a helper sent, whose word is not to be trusted. */
int error_adopt(struct error *sent, struct error *error);

/* For an array of text in a message from a helper. */
#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')
