/* FUSE mounts outside a jail, made through fusermount3. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* NULL if it is not installed. */
const char *fusermount_path(void);
/* Returns the descriptor of /dev/fuse. With `in_podman`, it mounts in rootless podman's own
 * namespaces. */
int fusermount_attach(const char *options, const char *point, bool in_podman, struct error *error);
/* Also if it is busy. */
int fusermount_detach(const char *point, struct error *error);
