/* What every test needs: a scratch home and workspace, programs run with a deadline, and
 * assertions that show what went wrong. Strings and results last until the test ends. */
#pragma once

#include "base/error.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <stdbool.h>
#include <sys/types.h>

/* Each test starts in an empty scratch("work"), with HOME at scratch("home"), which has a git
 * identity; with private XDG directories and a clean environment; and with the installed cordon and
 * the tests' own programs first on PATH. One that docs/limits.md names runs under the kernel's caps
 * on memory and processor time, as do the cordon and the shells that it starts. */
void harness_setup(void);
void harness_teardown(void);
#define SUITE(name) TestSuite(name, .init = harness_setup, .fini = harness_teardown, .timeout = 300)

const char *format(const char *pattern, ...) PRINTF(1);
/* An absolute path in the test's scratch directory. */
const char *scratch(const char *pattern, ...) PRINTF(1);
/* An absolute path in the source tree, which is read-only. */
const char *source_path(const char *relative);
/* Frees malloc'ed `memory` when the test ends. */
void *keep(void *memory);
/* `quick` normally, `thorough` under scripts/test --long. */
unsigned rounds(unsigned quick, unsigned thorough);
/* By how much scripts/test --long stretches the time after which a test counts as hung. */
unsigned patience(void);
/* The next number below `bound` from a seeded sequence. */
unsigned random_below(unsigned long long *seed, unsigned bound);

struct result {
    int status; /* the exit code, or 128+N */
    const char *out, *err;
    size_t out_size;
};

struct child {
    pid_t pid;
    int input; /* a pipe to its stdin; finish() closes it */
    const char *out_path, *err_path, *name;
};

/* In a process group of its own, which is killed when the test ends. */
struct child start_argv(const char *const *argv);
/* Fails the test if the child takes over two minutes, or if it or a process that it waited for
 * grew past 512 MiB. */
struct result finish(struct child child);
void await_output(struct child child, const char *text); /* on stdout or stderr */
/* Sends a line, to a script that waits in `read`. */
void proceed(struct child child);
/* Kills it and all its descendants at one moment. */
void crash(struct child child);

/* A process, then its descendants. */
struct family {
    pid_t pids[64];
    size_t count;
};

struct family family_of(pid_t pid);
void await_end_of(const struct family *family);
/* The first mount's server. */
pid_t server_of(pid_t supervisor);
bool is_running(pid_t pid);
/* Returns once it has stopped: after kill() alone, its threads may still answer a request. */
void suspend(pid_t pid);
/* From /proc/PID/status. */
long status_number(pid_t pid, const char *field);
void set_variable(const char *name, const char *value);

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})
#define start(...) start_argv(ARGV(__VA_ARGS__))
#define host(...) finish(start(__VA_ARGS__))
#define cordon(...) host("cordon", __VA_ARGS__)
#define shell(script) host("sh", "-ec", script)

/* cordon run FLAGS... sh -ec SCRIPT. Inside, `probe CALL ARG...` makes one system call and exits
 * with its errno (tests/support/probe.c). The words of $CORDON_TEST_RUN_FLAGS are added, which is
 * how the same tests run under a container engine. */
struct child start_inside_argv(const char *const *script_then_flags);
#define start_inside(...) start_inside_argv(ARGV(__VA_ARGS__))
#define inside(...) finish(start_inside(__VA_ARGS__))

/* cordon mount FLAGS... on a new directory, which is returned. It is unmounted when the test ends.
 * For plain system calls on a real mount. */
const char *mount_argv(const char *const *flags);
#define mount_with(...) mount_argv(ARGV(__VA_ARGS__))

/* Runs `setup` as the root of new user, mount and network namespaces, then `script` there as an
 * ordinary user. So a test can rearrange the system that cordon sees. */
struct child start_on_changed_system(const char *setup, const char *script);
#define on_changed_system(...) finish(start_on_changed_system(__VA_ARGS__))

/* Makes missing parents. */
void write_file(const char *path, const char *text);
const char *read_file(const char *path);
bool exists(const char *path); /* follows no link */

#define assert_status(result_, expected)                                                           \
    do {                                                                                           \
        struct result seen_ = (result_);                                                           \
        cr_assert_eq(seen_.status, (expected), "status %d, not %d\n%s%s", seen_.status,            \
                     (int)(expected), seen_.out, seen_.err);                                       \
    } while (0)
#define assert_ok(result_) assert_status(result_, 0)

/* It succeeded, and printed exactly this. */
#define assert_prints(result_, expected)                                                           \
    do {                                                                                           \
        struct result printed_ = (result_);                                                        \
        assert_ok(printed_);                                                                       \
        cr_assert_str_eq(printed_.out, (expected), "printed \"%s\", not \"%s\"", printed_.out,     \
                         (expected));                                                              \
    } while (0)

bool contains(const char *text, const char *part);
/* For grep and pgrep: whether it found something. Any status but 0 and 1 fails the test. */
bool matches(struct result search);
unsigned count_of(const char *text, const char *part);
#define assert_contains(text, part)                                                                \
    cr_assert(contains((text), (part)), "no \"%s\" in:\n%s", (part), (text))
#define assert_lacks(text, part)                                                                   \
    cr_assert(!contains((text), (part)), "\"%s\" in:\n%s", (part), (text))

/* It ended with this status, and stderr names the cause. */
#define assert_fails(result_, expected, cause)                                                     \
    do {                                                                                           \
        struct result failed_ = (result_);                                                         \
        assert_status(failed_, expected);                                                          \
        assert_contains(failed_.err, cause);                                                       \
    } while (0)

#define assert_file(path, expected)                                                                \
    cr_assert_str_eq(read_file(path), (expected), "%s holds \"%s\"", (path), read_file(path))

/* For calls that return -1 and set errno. */
#define assert_errno(call, expected)                                                               \
    do {                                                                                           \
        int errno_ = (call) < 0 ? errno : 0;                                                       \
        cr_assert_eq(errno_, (expected), "%s: errno %d, not %d", #call, errno_, (int)(expected));  \
    } while (0)
#define assert_works(call) assert_errno(call, 0)

/* Polls for up to 20 seconds, times patience(): for what must happen, never for how fast. */
bool keep_waiting(unsigned *attempt);
#define assert_eventually(condition)                                                               \
    do {                                                                                           \
        for (unsigned attempt_ = 0; !(condition);)                                                 \
            cr_assert(keep_waiting(&attempt_), "never true: %s", #condition);                      \
    } while (0)
