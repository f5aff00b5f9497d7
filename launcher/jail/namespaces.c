#include "launcher/jail/namespaces.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static int explain_refusal(int number, struct error *error)
{
    const char *fix =
        "on Ubuntu, cordon needs an AppArmor profile; elsewhere, as root, run: sysctl "
        "kernel.unprivileged_userns_clone=1; `cordon doctor` tells which";
    if (number == -EPERM && getenv("CORDON_WORKSPACE"))
        fix = "this is already in a sandbox, and they do not nest; run cordon on the host";
    else if (number == -ENOSPC)
        fix = "they are turned off or used up; as root, run: sysctl user.max_user_namespaces=15000";
    else if (number == -EAGAIN || number == -ENOMEM)
        fix = "the machine is short of processes or memory";
    return error_set(error, number, "cannot make user namespaces: %s; %s", strerror(-number), fix);
}

pid_t namespaces_fork(int *pidfd, struct error *error)
{
    unsigned long flags =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_PIDFD;
#ifdef __s390__
    pid_t pid = or_errno(syscall(SYS_clone, NULL, flags, pidfd, NULL, NULL));
#else
    pid_t pid = or_errno(syscall(SYS_clone, flags, NULL, pidfd, NULL, NULL));
#endif
    return pid < 0 ? explain_refusal(pid, error) : pid;
}

static int map_id(const char *file, unsigned id)
{
    AUTO_FREE char *line = text_format("%u %u 1", id, id);
    return line ? io_write_setting(AT_FDCWD, file, line) : -ENOMEM;
}

int namespaces_map_user(uid_t uid, gid_t gid, struct error *error)
{
    int result = map_id("/proc/self/uid_map", uid);
    if (result == 0)
        result = io_write_setting(AT_FDCWD, "/proc/self/setgroups", "deny");
    if (result == 0)
        result = map_id("/proc/self/gid_map", gid);
    return result < 0 ? explain_refusal(result, error) : 0;
}

int namespaces_cut_network(struct error *error)
{
    if (unshare(CLONE_NEWNET) < 0)
        return error_system(error, -errno,
                            "cannot make a network namespace (see sysctl user.max_net_namespaces)");
    AUTO_CLOSE int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    if (any < 0 || ioctl(any, SIOCSIFFLAGS, &request) < 0)
        return error_system(error, -errno, "cannot bring up the jail's loopback");
    return 0;
}

/* Names each mount by its descriptor, as a walk into it would wait for its server. */
static bool force_unmounts(int mount_namespace, const int *roots, size_t count)
{
    AUTO_CLOSE int descriptors = open("/proc/self/fd", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int owner = ioctl(mount_namespace, NS_GET_USERNS);
    if (setns(owner, CLONE_NEWUSER) < 0 || setns(mount_namespace, CLONE_NEWNS) < 0 ||
        fchdir(descriptors) < 0)
        return false;
    bool all = true;
    for (size_t i = count; i-- > 0;) {
        AUTO_FREE char *name = text_format("%d", roots[i]);
        /* The abort comes first, so "busy" is success. */
        all &= name && (umount2(name, MNT_FORCE) == 0 || errno == EBUSY);
    }
    return all;
}

int namespaces_abort_mounts(int mount_namespace, const int *roots, size_t count)
{
    pid_t helper = or_errno(fork());
    if (helper < 0)
        return helper;
    if (helper == 0)
        _exit(force_unmounts(mount_namespace, roots, count) ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(helper, &status, 0)) < 0)
        return -errno;
    return status == 0 ? 0 : -EPERM;
}
