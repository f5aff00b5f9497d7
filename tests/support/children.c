/* The programs that a test starts, and the mounts that it makes. */
#include "tests/support/children.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "tests/support/harness.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { DEADLINE_MS = 120000 };
/* A sanitizer keeps freed memory back, and shadows the rest. */
#ifdef __SANITIZE_ADDRESS__
enum { MEMORY_CAP_KIB = 1024 * 1024 };
#else
enum { MEMORY_CAP_KIB = 512 * 1024 };
#endif

static ARRAY(pid_t) running;
static struct strings mounted;
static unsigned started;

static bool capped;

static void set_cap(pid_t pid, __rlimit_resource_t resource, rlim_t value)
{
    struct rlimit limit;
    assert_works(getrlimit(resource, &limit));
    limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
    cr_assert(prlimit(pid, resource, &limit, NULL) == 0 || errno == ESRCH);
}

/* RLIMIT_DATA also counts the untouched stacks of threads, hence twice the peak that finish()
 * allows. A sanitizer reserves terabytes. */
void children_cap(void)
{
    capped = true;
    set_cap(0, RLIMIT_CPU, DEADLINE_MS / 1000);
    if (!getenv("CORDON_TEST_SANITIZED"))
        set_cap(0, RLIMIT_DATA, 2 * KIB * MEMORY_CAP_KIB);
}

/* The tests' own servers are not under test. */
static void uncap_server(const struct child *child)
{
    if (capped && (text_equal(child->name, "python3") || text_equal(child->name, "env")))
        set_cap(child->pid, RLIMIT_DATA, RLIM_INFINITY);
}

static int spawn(const char *const *argv, int input, struct child *child)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, 0);
    posix_spawn_file_actions_addopen(&files, 1, child->out_path, O_WRONLY | O_CREAT | O_APPEND,
                                     0600);
    posix_spawn_file_actions_addopen(&files, 2, child->err_path, O_WRONLY | O_CREAT | O_APPEND,
                                     0600);
    posix_spawn_file_actions_addclosefrom_np(&files, 3);
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    int r = posix_spawnp(&child->pid, argv[0], &files, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return r;
}

struct child start_argv(const char *const *argv)
{
    int input[2];
    assert_works(pipe2(input, O_CLOEXEC));
    struct child child = {.input = input[1],
                          .out_path = scratch("out.%u", started),
                          .err_path = scratch("err.%u", started),
                          .name = format("%s", argv[0])};
    started++;
    int r = spawn(argv, input[0], &child);
    close(input[0]);
    cr_assert_eq(r, 0, "starting %s: %s", argv[0], strerror(r));
    cr_assert_eq(ARRAY_PUSH(&running, child.pid), 0);
    uncap_server(&child);
    return child;
}

/* Its status, or -1 if it had to be killed. */
static int reap(pid_t pid, struct rusage *usage)
{
    AUTO_CLOSE int handle = pidfd_open(pid, 0);
    int deadline_ms = DEADLINE_MS * (capped ? 1 : (int)patience());
    bool ended = TEMP_FAILURE_RETRY(poll(&(struct pollfd){handle, POLLIN}, 1, deadline_ms)) > 0;
    if (!ended) {
        kill(-pid, SIGKILL);
        return -1;
    }
    int status = 0;
    (void)TEMP_FAILURE_RETRY(wait4(pid, &status, 0, usage));
    ARRAY_FOR_EACH (known, &running)
        if (*known == pid)
            *known = 0;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

struct result finish(struct child child)
{
    close(child.input);
    struct rusage usage = {0};
    struct result result = {.status = reap(child.pid, &usage), .err = read_file(child.err_path)};
    char *out = NULL;
    cr_assert_eq(io_read_file(AT_FDCWD, child.out_path, GIB, &out, &result.out_size), 0);
    result.out = keep(out);
    cr_assert(result.status >= 0, "%s hangs\n%s%s", child.name, result.out, result.err);
    cr_assert_lt(usage.ru_maxrss, MEMORY_CAP_KIB, "%s took %ld KiB", child.name, usage.ru_maxrss);
    /* A report may come from a process whose exit code nobody sees. */
    assert_lacks(result.err, "Sanitizer:");
    assert_lacks(result.err, ": runtime error: ");
    return result;
}

void await_output(struct child child, const char *text)
{
    for (unsigned attempt = 0;;) {
        const char *seen = format("%s%s", read_file(child.out_path), read_file(child.err_path));
        if (contains(seen, text))
            return;
        cr_assert(keep_waiting(&attempt), "%s never printed \"%s\":\n%s", child.name, text, seen);
    }
}

static void add(struct strings *argv, const char *const *words)
{
    cr_assert_eq(strings_add_all(argv, words), 0);
}

struct child start_inside_argv(const char *const *script_then_flags)
{
    AUTO_STRINGS struct strings argv = {0};
    const char *programs = getenv("CORDON_TEST_PROGRAMS");
    const char *extra = getenv("CORDON_TEST_RUN_FLAGS");
    add(&argv, ARGV("cordon", "run", "--map", programs));
    char *words = keep(strdup(extra ? extra : ""));
    for (const char *word; (word = strsep(&words, " "));)
        if (*word)
            add(&argv, ARGV(word));
    add(&argv, script_then_flags + 1);
    add(&argv, ARGV("sh", "-ec", format("PATH=$PATH:%s; %s", programs, script_then_flags[0])));
    return start_argv((const char *const *)argv.items);
}

struct child start_on_changed_system(const char *setup, const char *script)
{
    return start("unshare", "--map-root-user", "--mount", "--net", "sh", "-ec",
                 format("%s\nexec unshare --map-user=1000 --map-group=1000 sh -ec \"$0\"", setup),
                 script);
}

const char *mount_argv(const char *const *flags)
{
    const char *directory = scratch("mount.%zu", mounted.count);
    assert_works(mkdir(directory, 0755));
    AUTO_STRINGS struct strings argv = {0};
    add(&argv, ARGV("cordon", "mount"));
    add(&argv, flags);
    add(&argv, ARGV(directory));
    add(&mounted, ARGV(directory));
    assert_ok(finish(start_argv((const char *const *)argv.items)));
    return directory;
}

void children_end(void)
{
    ARRAY_FOR_EACH (pid, &running)
        if (*pid > 0)
            kill(-*pid, SIGKILL);
    ARRAY_FOR_EACH (directory, &mounted) {
        struct child child = {.out_path = "/dev/null", .err_path = "/dev/null"};
        if (spawn(ARGV("cordon", "umount", *directory), 0, &child) == 0)
            (void)reap(child.pid, NULL);
    }
    strings_clear(&mounted);
}
