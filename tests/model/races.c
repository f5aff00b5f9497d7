/* One thread swaps names, round after round, while others work through the mount. */
#include "base/cleanup.h"
#include "base/text.h"
#include "tests/support/model/model.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

TestSuite(races, .init = harness_setup, .fini = harness_teardown, .timeout = 3600);

#define SECRET "SSSS"
#define ROUNDS rounds(20000, 1000000)

static int mount;  /* its workspace */
static int moving; /* a directory there, wherever it is by now */
static atomic_bool stopping, leaked;
static atomic_uint successes;

static struct worker {
    pthread_t thread;
    void (*work)(void);
} workers[4];
static size_t worker_count;

static void *repeat(void *context)
{
    while (!stopping)
        ((const struct worker *)context)->work();
    return NULL;
}

static void start_worker(void (*work)(void))
{
    struct worker *worker = &workers[worker_count++];
    worker->work = work;
    cr_assert_eq(pthread_create(&worker->thread, NULL, repeat, worker), 0);
}

/* A race in which the workers never got through would prove nothing. */
static void stop_workers(void)
{
    stopping = true;
    while (worker_count > 0)
        pthread_join(workers[--worker_count].thread, NULL);
    close(mount);
    cr_assert_not(leaked, "a secret was read");
    cr_assert_gt(successes, 0);
}

static void open_mount(const char *const *flags)
{
    mount = open(format("%s/workspace", mount_argv(flags)), O_PATH | O_CLOEXEC);
    assert_works(mount);
}

static void check_read(int fd)
{
    char bytes[64];
    (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    ssize_t size = pread(fd, bytes, sizeof(bytes), 0);
    successes += size > 0;
    if (size > 0 && memchr(bytes, MODEL_SECRET_BYTE, (size_t)size))
        leaked = true;
}

static void try_reading(const char *path)
{
    AUTO_CLOSE int fd = openat(mount, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    check_read(fd);
}

static bool put(int directory, const char *path, const char *text)
{
    AUTO_CLOSE int fd = openat(directory, path, O_RDWR | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0644);
    return pwrite(fd, text, strlen(text), 0) > 0;
}

static void read_files(void)
{
    try_reading("d/file");
    try_reading("file");
}

static void change_files(void)
{
    put(mount, "d/file", "text");
    put(mount, "file", "text");
    put(mount, "d/new", "text");
    successes += fchmodat(mount, "d/file", 0600, 0) == 0;
    successes += fchmodat(mount, "file", 0600, 0) == 0;
    (void)mkdirat(mount, "d/sub", 0755);
    (void)unlinkat(mount, "d/sub", AT_REMOVEDIR);
}

static void move_files(void)
{
    if (renameat(mount, "d/other", mount, "taken") == 0)
        try_reading("taken");
    (void)renameat(mount, "taken", mount, "d/other");
    if (linkat(mount, "d/file", mount, "linked", 0) == 0)
        try_reading("linked");
    (void)unlinkat(mount, "linked", 0);
    (void)unlinkat(mount, "d/new", 0);
}

/* Names that are swapped with links into `target`, which holds secrets under the same names. */
static void plant(const char *target)
{
    for (const char *const *name = ARGV("d/file", "d/other", "file"); *name; name++)
        write_file(*name, "text");
    write_file(format("%s/file", target), SECRET);
    write_file(format("%s/other", target), SECRET);
    assert_works(symlink(target, "d.link"));
    assert_works(symlink(format("%s/file", target), "file.link"));
}

/* Change times too, so that even a change that was undone shows. */
static const char *state_of(const char *directory)
{
    return shell(format("find %s -printf '%%p %%m %%s %%n %%C@\\n' | sort", directory)).out;
}

static void swap(int root)
{
    static unsigned long long seed;
    if (random_below(&seed, 2))
        (void)renameat2(root, "d", root, "d.link", RENAME_EXCHANGE);
    else
        (void)renameat2(root, "file", root, "file.link", RENAME_EXCHANGE);
}

static void swap_on_host(void)
{
    swap(AT_FDCWD);
}

static void race_swaps(const char *target, bool on_host)
{
    plant(target);
    const char *before = state_of(target);
    open_mount(ARGV("--deny", "/vault"));
    start_worker(read_files);
    start_worker(change_files);
    start_worker(move_files);
    for (unsigned round = ROUNDS; round > 0; round--) {
        swap(on_host ? AT_FDCWD : mount);
        if (on_host)
            try_reading("d/file"); /* keeps the host to the mount's pace */
    }
    stop_workers();
    cr_assert_str_eq(state_of(target), before);
}

Test(races, the_host_swaps_in_links_to_the_outside)
{
    race_swaps("../outside", true);
}

Test(races, the_sandbox_swaps_in_links_to_denied_files)
{
    race_swaps("vault", false);
}

Test(races, packing_takes_nothing_from_outside)
{
    plant("../outside");
    start_worker(swap_on_host);
    for (unsigned round = rounds(40, 2000); round > 0; round--) {
        struct result packed = cordon("pack", ".", scratch("packed.tar"));
        cr_assert(packed.status == 0 || packed.status == 1 || packed.status == 3, "%s", packed.err);
        if (packed.status != 0)
            continue;
        successes++;
        leaked |= host("grep", "-q", SECRET, scratch("packed.tar")).status != 1;
        assert_works(unlink(scratch("packed.tar")));
    }
    stop_workers();
}

static void make_link(void)
{
    if (symlinkat("../../a", moving, "trap") == 0)
        successes += unlinkat(moving, "trap", 0) == 0;
}

static void make_file(void)
{
    if (put(moving, "trap", "text"))
        successes += unlinkat(moving, "trap", 0) == 0;
}

/* "trap" is harmless in a/d, and must never be found in d. */
static void race_move(void (*make_trap)(void), const char *const *flags)
{
    write_file("a/d/file", "");
    open_mount(flags);
    moving = openat(mount, "a/d", O_PATH | O_CLOEXEC);
    start_worker(make_trap);
    unsigned moves = 0, traps = 0;
    for (unsigned round = ROUNDS; round > 0; round--) {
        if (renameat(mount, "a/d", mount, "d") < 0)
            continue;
        moves++;
        traps += exists("d/trap");
        (void)renameat(mount, "d", mount, "a/d");
    }
    stop_workers();
    close(moving);
    cr_assert_eq(traps, 0);
    cr_assert_gt(moves, 1);
}

Test(races, a_link_is_made_while_its_directory_moves_up)
{
    race_move(make_link, ARGV("-q"));
}

Test(races, a_file_is_made_while_its_directory_moves_under_a_rule)
{
    race_move(make_file, ARGV("--deny-write", "/d/trap"));
}

static void use_own_env(void)
{
    put(mount, ".env", "text");
    try_reading(".env");
    if (renameat(mount, ".env", mount, ".env.moved") == 0)
        try_reading(".env.moved");
    (void)unlinkat(mount, ".env.moved", 0);
}

static void read_env(void)
{
    try_reading(".env");
    try_reading(".env.moved");
}

Test(races, the_host_replaces_the_sandboxs_env_file)
{
    open_mount(ARGV("-q"));
    start_worker(use_own_env);
    start_worker(read_env);
    for (unsigned round = ROUNDS / 10; round > 0; round--) {
        put(AT_FDCWD, "../secret", SECRET);
        (void)rename("../secret", ".env");
        read_env();
        (void)unlink(".env");
        (void)unlink(".env.moved");
        use_own_env();
    }
    stop_workers();
}

static atomic_int held = -1;

static void read_held(void)
{
    check_read(held);
}

/* The file's verdict changes under a descriptor that is being read. */
Test(races, the_host_adds_a_secret_to_the_sandboxs_env_file)
{
    open_mount(ARGV("-q"));
    held = dup(mount);
    start_worker(read_held);
    /* Each counts against the limit of 65,536, as the host deletes it. */
    for (unsigned round = rounds(2000, 60000); round > 0; round--) {
        const char *name = format(".env.%u", round);
        AUTO_CLOSE int fd = put(mount, name, "text") ? openat(mount, name, O_CLOEXEC) : -1;
        check_read(fd);
        if (dup2(fd, held) < 0 || !put(AT_FDCWD, name, SECRET))
            cr_assert_fail("%s: %s", name, strerror(errno));
        for (int i = 0; i < 10; i++)
            read_held();
        (void)unlink(name);
    }
    stop_workers();
    close(held);
}
