/* --help, written from the tables that the parser reads. */
#pragma once

#include "cli/command.h"

void help_print_overview(const struct command *const *commands, size_t count);
void help_print_command(const struct command *command);
