/* `init terminal COMMAND...`: gives a command a pty of the container's own, so that job control
 * works and the user's terminal stays outside. */
#pragma once

/* Reads struct keys_message from stdin, writes the screen to stdout, passes signals on, and exits
 * with the command's code. */
_Noreturn void console_run(char *const *argv);
