#include "launcher/limits/tool.h"

#include "base/cleanup.h"
#include "base/io.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    OUTPUT_LIMIT = 1500, /* fits an error's message */
    RUN_TIMEOUT_MS = 60000,
};

static int describe_descriptors(posix_spawn_file_actions_t *actions, const int stdio[3])
{
    int status = 0;
    for (int fd = 0; status == 0 && fd < 3; fd++)
        status = stdio[fd] < 0
                     ? posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0)
                     : posix_spawn_file_actions_adddup2(actions, stdio[fd], fd);
    return status ? status : posix_spawn_file_actions_addclosefrom_np(actions, 3);
}

static int describe_signals(posix_spawnattr_t *attributes, bool detached)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    return posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                    (detached ? POSIX_SPAWN_SETSID : 0));
}

int tool_spawn(const char *const *argv, const int stdio[3], bool detached, pid_t *pid,
               struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int status = describe_descriptors(&actions, stdio);
    if (status == 0)
        status = describe_signals(&attributes, detached);
    if (status == 0)
        status = posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (status == ENOENT)
        return error_set(error, -ENOENT, "%s is not installed, or not on PATH", argv[0]);
    return status ? error_system(error, -status, "cannot run %s", argv[0]) : 0;
}

int tool_wait(pid_t pid)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return -errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

char *tool_output(int fd)
{
    char text[OUTPUT_LIMIT];
    off_t end = lseek(fd, 0, SEEK_END);
    ssize_t size =
        io_pread_full(fd, text, sizeof(text), end > OUTPUT_LIMIT ? end - OUTPUT_LIMIT : 0);
    while (size > 0 && text[size - 1] == '\n')
        size--;
    return strndup(text, size > 0 ? (size_t)size : 0);
}

static int wait_or_kill(pid_t pid)
{
    AUTO_CLOSE int ended = (int)syscall(SYS_pidfd_open, pid, 0);
    struct pollfd wanted = {.fd = ended, .events = POLLIN};
    bool late = ended >= 0 && TEMP_FAILURE_RETRY(poll(&wanted, 1, RUN_TIMEOUT_MS)) == 0;
    if (late)
        (void)kill(pid, SIGKILL);
    int code = tool_wait(pid);
    return late ? -ETIMEDOUT : code;
}

int tool_run(const char *const *argv, char **output, struct error *error)
{
    AUTO_CLOSE int out = memfd_create("stdout", MFD_CLOEXEC);
    AUTO_CLOSE int err = memfd_create("stderr", MFD_CLOEXEC);
    if (out < 0 || err < 0)
        return error_system(error, -errno, "cannot run %s", argv[0]);
    pid_t pid;
    int status = tool_spawn(argv, (int[]){-1, out, err}, true, &pid, error);
    if (status < 0)
        return status;
    status = wait_or_kill(pid);
    if (status < 0)
        return error_system(error, status, "%s gave no answer", argv[0]);
    AUTO_FREE char *said = tool_output(status == 0 ? out : err);
    if (!said)
        return error_no_memory(error);
    if (status != 0)
        return error_set(error, -EIO, "%s failed: %s", argv[0], said);
    if (output)
        *output = TAKE(said);
    return 0;
}
