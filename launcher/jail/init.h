/* The jail's first process. It builds the jail, gives up its privileges, starts the commands and
 * reaps orphans. When it ends, the kernel kills everything inside. */
#pragma once

#include "launcher/jail/terminal.h"
#include "launcher/sandbox.h"

struct init_settings {
    const struct sandbox_spec *spec;
    const struct terminal *terminal;
    int control;
    uid_t uid;
    gid_t gid;
    bool wants_factory;
};

_Noreturn void init_run(const struct init_settings *settings);
