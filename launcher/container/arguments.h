/* The engine's command line. It names no command and no variable: those go to init. */
#pragma once

#include "launcher/container/stage.h"

/* Also writes into the stage those of spec->files that are bound. */
int arguments_make(const struct client *client, const struct stage *stage,
                   const struct sandbox_spec *spec, struct strings *argv, struct error *error);

/* Whether init writes this file itself, so that a program may replace it. */
bool arguments_leave_to_init(const struct sandbox_spec *spec, const struct sandbox_file *file);
