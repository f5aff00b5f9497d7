/* Making a jail's namespaces, and the one case of going back into them. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Like fork(), into new user, mount, pid, IPC and UTS namespaces. The child raises no SIGCHLD:
 * wait for it with __WALL. */
pid_t namespaces_fork(int *pidfd, struct error *error);

/* In the child. The user and group map to themselves, or git would see every file as changed. */
int namespaces_map_user(uid_t uid, gid_t gid, struct error *error);
/* Leaves only loopback. */
int namespaces_cut_network(struct error *error);

/* From outside: fails every request that waits on these FUSE mounts, which no signal can do. */
int namespaces_abort_mounts(int mount_namespace, const int *roots, size_t count);
