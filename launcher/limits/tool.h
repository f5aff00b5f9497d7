/* Other people's programs, such as busctl and podman: found on PATH, called by argv, with cordon's
 * own environment. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Starts it with no signal blocked or ignored, and with no descriptors but these three, of which
 * -1 is /dev/null. A `detached` one is in a session of its own, where the terminal's keys do not
 * reach it. */
int tool_spawn(const char *const *argv, const int stdio[3], bool detached, pid_t *pid,
               struct error *error);
/* The exit code, or 128+N. */
int tool_wait(pid_t pid);
/* The malloc'ed end of what was written to a memfd, without the last newline; NULL for no memory.
 */
char *tool_output(int fd);

/* Runs it to its end, or kills it if it hangs. If it fails, the message is what it said. `output`
 * may be NULL. */
int tool_run(const char *const *argv, char **output, struct error *error);
