/* A test's directories, environment and files. */
#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "tests/support/children.h"
#include "tests/support/harness.h"

#include <criterion/hooks.h>
#include <criterion/internal/ordered-set.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { POLL_MS = 10, POLL_ATTEMPTS = 2000 };

static char scratch_root[] = "/tmp/t.XXXXXX";
static ARRAY(void *) kept;
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;

void *keep(void *memory)
{
    pthread_mutex_lock(&kept_lock);
    if (!memory || ARRAY_PUSH(&kept, memory) < 0)
        abort();
    pthread_mutex_unlock(&kept_lock);
    return memory;
}

#define FORMATTED(pattern)                                                                         \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, pattern);                                                              \
        char *formatted;                                                                           \
        int length = vasprintf(&formatted, pattern, arguments);                                    \
        va_end(arguments);                                                                         \
        (const char *)keep(length < 0 ? NULL : formatted);                                         \
    })

const char *format(const char *pattern, ...)
{
    return FORMATTED(pattern);
}

const char *scratch(const char *pattern, ...)
{
    return format("%s/%s", scratch_root, FORMATTED(pattern));
}

const char *source_path(const char *relative)
{
    const char *source = getenv("CORDON_TEST_SOURCE");
    cr_assert_not_null(source, "run the tests with scripts/run-tests");
    return format("%s/%s", source, relative);
}

unsigned rounds(unsigned quick, unsigned thorough)
{
    unsigned long percent = strtoul(getenv("CORDON_TEST_LONG") ?: "0", NULL, 10);
    unsigned scaled = (unsigned)(thorough * percent / 100);
    return scaled > quick ? scaled : quick;
}

/* More rounds take longer. */
unsigned patience(void)
{
    return rounds(1, 10);
}

ReportHook(PRE_ALL)(struct criterion_test_set *all)
{
    FOREACH_SET(struct criterion_suite_set * each, all->suites)
    {
        if (each->suite.data)
            each->suite.data->timeout *= patience();
    }
}

unsigned random_below(unsigned long long *seed, unsigned bound)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)(*seed >> 33) % bound;
}

void harness_setup(void)
{
    cr_assert_not_null(mkdtemp(scratch_root));
    umask(022);
    cr_assert(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    assert_works(mkdir(scratch("work"), 0755));
    assert_works(mkdir(scratch("run"), 0700));
    write_file(scratch("home/.gitconfig"), "[user]\n\tname = Test\n\temail = test@example.invalid\n"
                                           "[init]\n\tdefaultBranch = main\n");
    assert_works(setenv("HOME", scratch("home"), 1));
    assert_works(setenv("XDG_RUNTIME_DIR", scratch("run"), 1));
    assert_works(setenv("PWD", scratch("work"), 1));
    assert_works(chdir(scratch("work")));
    const struct criterion_test *test = criterion_current_test;
    if (contains(read_file(source_path("docs/limits.md")),
                 format("`%s/%s`", test->category, test->name)))
        children_cap();
}

void harness_teardown(void)
{
    if (chdir("/") == 0)
        children_end();
    (void)io_remove_tree(AT_FDCWD, scratch_root);
    ARRAY_FOR_EACH (memory, &kept)
        free(*memory);
    kept.count = 0;
}

void write_file(const char *path, const char *text)
{
    const char *slash = strrchr(path, '/');
    if (slash)
        cr_assert_eq(io_make_directories(format("%.*s", (int)(slash - path), path), 0755), 0);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    cr_assert(fd >= 0 && io_write_all(fd, text, strlen(text)) == 0, "writing %s: %s", path,
              strerror(errno));
}

const char *read_file(const char *path)
{
    char *text = NULL;
    int r = io_read_file(AT_FDCWD, path, GIB, &text, NULL);
    cr_assert_eq(r, 0, "reading %s: %s", path, strerror(-r));
    return keep(text);
}

bool exists(const char *path)
{
    struct stat st;
    return lstat(path, &st) == 0;
}

bool contains(const char *text, const char *part)
{
    return text && strstr(text, part);
}

bool matches(struct result search)
{
    cr_assert(search.status <= 1, "status %d\n%s", search.status, search.err);
    return search.status == 0;
}

unsigned count_of(const char *text, const char *part)
{
    unsigned count = 0;
    for (size_t length = strlen(part); *text; text++)
        count += strncmp(text, part, length) == 0;
    return count;
}

bool keep_waiting(unsigned *attempt)
{
    clock_sleep_ms(POLL_MS);
    return ++*attempt < POLL_ATTEMPTS * patience();
}
