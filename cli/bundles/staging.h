/* Makes a claimed delivery ready for a sandbox: checks its destination, and sets delivery->files to
 * the directory that the mount will show. */
#pragma once

#include "cli/bundles/delivery.h"
#include "cli/mount.h"

/* *made says whether the destination is a directory that was made here. */
int staging_prepare(struct delivery *delivery, const struct mount *mount, bool *made,
                    struct error *error);
