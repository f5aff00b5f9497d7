/* Job control across the jail's wall. The command stays in the user's session, so the terminal's
 * keys and resizes reach it directly; what is left is to stop and resume cordon along with it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <termios.h>

enum terminal_role {
    TERMINAL_NONE,   /* no controlling terminal: the command gets a process group of its own */
    TERMINAL_SHARED, /* in a pipeline or script: it stays in the caller's group */
    TERMINAL_OWNED,  /* cordon is the whole job: its own group, in the foreground, as shells need */
};

struct terminal {
    enum terminal_role role;
    int fd;
    /* A byte written here makes the kernel stop the supervisor's job, which init cannot name.
     * Closed where no shell could resume it. */
    int stopper;
    bool was_foreground;
    struct termios modes; /* at the start, if it was */
};

/* In the supervisor, before init is made. Close it after a failure too. */
int terminal_open(struct terminal *terminal);
/* In the supervisor, at the end: takes the foreground back from a group that is gone. After a
 * command that was `killed` it also restores the modes, as a shell would have done. */
void terminal_close(struct terminal *terminal, bool killed);

/* In the command's process, with SIGTTOU blocked. */
int terminal_join(const struct terminal *terminal);
/* In init, when the command has stopped. */
void terminal_command_stopped(const struct terminal *terminal, pid_t command, int signal);
/* In init, on SIGCONT, with SIGTTIN and SIGTTOU blocked. */
void terminal_resume(const struct terminal *terminal, pid_t command);
