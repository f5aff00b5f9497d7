/* Where this user may have a cgroup. CORDON_CGROUP names a delegated one, or is "none". */
#pragma once

#include "base/error.h"

struct delegation {
    unsigned controllers;
    char *parent; /* the delegated cgroup to make ours in; NULL if systemd makes it */
};

/* Changes nothing. If there is no such place, the message says why, and the fix. */
int delegation_find(struct delegation *out, struct error *error);
