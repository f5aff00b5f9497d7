/* The process that stands in for a container's command on the host. It copies the standard streams
 * through pipes, so that no file or terminal of the host's gets in, and it exits with the command's
 * code once all of the output is passed on. */
#pragma once

#include "launcher/sandbox.h"

struct attendant {
    pid_t pid;
    int channel; /* to the command's keeper: see launcher/jail/execs.h */
};

#define ATTENDANT_INIT ((struct attendant){.channel = -1})

/* Has init, at the other end of `control`, start the command. */
int attendant_start(struct attendant *attendant, int control,
                    const struct sandbox_command *command);
int attendant_signal(const struct attendant *attendant, int number);
/* The command's exit code. Frees the rest. */
int attendant_finish(struct attendant *attendant);

/* Whether cordon's own streams are a terminal that it may take over. */
bool attendant_has_terminal(void);
