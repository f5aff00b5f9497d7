/* syscall-probe NAME [ARG]: makes one system call and exits with its errno; 255 is wrong usage.
 * Each is harmless even where nothing refuses it. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static long clone_with(unsigned long flags)
{
    long pid = syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid == 0)
        _exit(0);
    return pid;
}

/* A leading @ makes the name abstract. */
static long connect_to(const char *name)
{
    struct sockaddr_un address = {AF_UNIX};
    size_t length = strnlen(name, sizeof address.sun_path);
    memcpy(address.sun_path, name, length);
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address,
                   offsetof(struct sockaddr_un, sun_path) + length);
}

#define CALL(name, expression)                                                                     \
    if (strcmp(argv[1], name) == 0)                                                                \
    return (expression) < 0 ? errno : 0

int main(int argc, char **argv)
{
    if (argc < 2)
        return 255;
    const char *operand = argc > 2 ? argv[2] : "0";
    int number = (int)strtol(operand, NULL, 10);
    struct winsize size;
    CALL("unshare-user", unshare(CLONE_NEWUSER));
    CALL("unshare-files", unshare(CLONE_FILES));
    CALL("clone-user", clone_with(CLONE_NEWUSER));
    CALL("clone", clone_with(0));
    CALL("clone3", syscall(SYS_clone3, NULL, 0));
    CALL("setns", setns(-1, 0));
    CALL("umount", umount2("/no/such/mount", 0));
    CALL("keyctl", syscall(SYS_keyctl, -1));
    CALL("io_uring", syscall(SYS_io_uring_setup, 0, NULL));
    CALL("bpf", syscall(SYS_bpf, -1, NULL, 0));
    CALL("traceme", ptrace(PTRACE_TRACEME));
    CALL("socket", socket(number, SOCK_DGRAM, 0));
    CALL("connect", connect_to(operand));
    CALL("signal", kill(number, 0));
    CALL("writable", access(operand, W_OK));
    CALL("window", ioctl(STDIN_FILENO, TIOCGWINSZ, &size));
    /* With no descriptor, only a filter can answer anything but EBADF. */
    CALL("tiocsti", ioctl(-1, TIOCSTI, "x"));
    CALL("tiocsti-wide", syscall(SYS_ioctl, -1, (unsigned long)(TIOCSTI | 1ULL << 32), "x"));
    CALL("tioclinux", ioctl(-1, TIOCLINUX, ""));
    return 255;
}
