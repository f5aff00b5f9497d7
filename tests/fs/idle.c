/* What a mount does when nobody asks, and while one request waits. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "tests/support/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/inotify.h>

SUITE(idle);

static const char *switches_of(const struct family *family)
{
    const char *files = "";
    for (size_t i = 0; i < family->count; i++)
        files = format("%s /proc/%d/task/*/status", files, family->pids[i]);
    return shell(format("grep -h ctxt_switches %s", files)).out;
}

static bool stays_asleep(const struct family *family)
{
    const char *before = switches_of(family);
    clock_sleep_ms(1000);
    return contains(switches_of(family), before);
}

Test(idle, an_idle_sandbox_never_wakes)
{
    write_file("d/f", "x");
    struct child child = start_inside("cp d/f d/g; echo ready; read -r _");
    await_output(child, "ready");
    struct family family = family_of(child.pid);
    assert_eventually(stays_asleep(&family));
}

Test(idle, the_walk_reads_a_plain_file_and_never_a_denied_one)
{
    write_file(".env", "secret");
    write_file("a.key", "secret");
    write_file("deeper/last", "x");
    AUTO_CLOSE int secrets = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    AUTO_CLOSE int plain = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    assert_works(inotify_add_watch(secrets, ".env", IN_ACCESS));
    assert_works(inotify_add_watch(secrets, "a.key", IN_ACCESS));
    assert_works(inotify_add_watch(plain, "deeper/last", IN_ACCESS));
    struct child child = start_inside("read -r _", "--hide", "*.key");
    char events[256];
    assert_eventually(read(plain, events, sizeof(events)) > 0);
    proceed(child);
    assert_ok(finish(child));
    assert_errno(read(secrets, events, sizeof(events)), EAGAIN);
    assert_prints(cordon("audit", "--json"), "");
}

/* A lease holds the server's open() of that file until it is given up. */
Test(idle, a_stuck_request_stalls_no_other)
{
    assert_ok(shell("head -c 200000 /dev/zero >slow"));
    cr_assert(signal(SIGIO, SIG_IGN) != SIG_ERR);
    AUTO_CLOSE int lease = open("slow", O_RDWR | O_CLOEXEC);
    assert_works(fcntl(lease, F_SETLEASE, F_WRLCK));
    struct child child = start_inside("cat slow | wc -c & read -r _; "
                                      "echo x >other; cat other; wait");
    assert_eventually(fcntl(lease, F_GETLEASE) != F_WRLCK);
    proceed(child);
    await_output(child, "x\n");
    close_fd(&lease);
    assert_prints(finish(child), "x\n200000\n");
}
