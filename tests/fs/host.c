/* What the host changes shows inside, whether or not inotify can tell. */
#include "tests/support/harness.h"

#include <signal.h>

SUITE(host);

#define SHOW "(find . ! -type d | sort | xargs -r grep -s '' || true; stat -c %a mode; ls)"
#define FOLLOW                                                                                     \
    "cordon run -q sh -c \"" SHOW " >/dev/null; cat new d/new 2>/dev/null; echo ready; "           \
    "while read -r _; do " SHOW " 2>&1 | md5sum; done\""

static void make_tree(void)
{
    assert_ok(
        shell("mkdir -p d/e; for f in same grown swapped gone mode d/e/f; do echo 1 >$f; done"));
}

static void change_tree(void)
{
    assert_ok(shell("touch -r same ../stamp; echo 2 | dd of=same conv=notrunc status=none; "
                    "touch -r ../stamp same; echo 2 >>grown; echo 2 >t; mv t swapped; rm gone; "
                    "chmod 600 mode; echo 2 >new; mv d moved; mkdir d; echo 3 >d/new"));
}

/* Asks again only once it has its answer: the child would work through a backlog before it ends. */
static bool shows(struct child child, const char *digest, unsigned *asked)
{
    const char *answers = read_file(child.out_path);
    if (count_of(answers, "  -\n") == *asked) {
        proceed(child);
        ++*asked;
    }
    return contains(answers, digest);
}

static void assert_follows(struct child child)
{
    const char *digest = shell(SHOW " | md5sum").out;
    unsigned asked = 0;
    assert_eventually(shows(child, digest, &asked));
    assert_ok(finish(child));
}

static void check_under(const char *setup)
{
    make_tree();
    struct child child = start_on_changed_system(setup, "exec " FOLLOW);
    await_output(child, "ready");
    change_tree();
    assert_follows(child);
}

Test(host, every_kind_of_edit_shows)
{
    check_under("");
}

Test(host, also_past_the_watch_limit)
{
    check_under("echo 1 >/proc/sys/user/max_inotify_watches");
}

Test(host, also_with_no_inotify_at_all)
{
    check_under("echo 0 >/proc/sys/user/max_inotify_instances");
}

Test(host, also_past_the_limit_of_missing_names)
{
    struct child child = start_inside("perl -e '-e for 1..131080'; echo ready; read -r _; "
                                      "until test -e 1 -a -e 131080; do sleep 0.05; done");
    await_output(child, "ready");
    assert_ok(shell("touch 1 131080"));
    proceed(child);
    assert_ok(finish(child));
}

Test(host, also_after_the_queue_overflows)
{
    make_tree();
    struct child child = start("sh", "-c", "exec " FOLLOW);
    await_output(child, "ready");
    pid_t server = server_of(child.pid);
    suspend(server);
    assert_ok(shell("seq $(cat /proc/sys/fs/inotify/max_queued_events) | sed 's/.*/mode same/' | "
                    "xargs touch"));
    change_tree();
    assert_works(kill(server, SIGCONT));
    assert_follows(child);
}

/* The server is stopped meanwhile, so it never sees the host's edit under the file's name. */
Test(host, its_edit_of_a_sandboxs_env_file_stays_unread_once_it_deletes_the_file)
{
    struct child child = start_inside(
        "for n in grown same kept; do echo A=123456 >.env.$n; done\n"
        "exec 3<.env.grown 4<.env.same 5<.env.kept 6>>.env.kept; echo ready; read -r _\n"
        "for n in grown same kept; do while test -e .env.$n; do sleep 0.01; done; done\n"
        "echo B=2 >&6\n"
        "for fd in 3 4 5; do dd status=none iflag=nocache count=0 <&$fd; cat <&$fd || :; done");
    await_output(child, "ready");
    pid_t server = server_of(child.pid);
    suspend(server);
    assert_ok(shell("sleep 0.02; echo B=secret >>.env.grown; echo A=secret >.env.same; rm .env.*"));
    assert_works(kill(server, SIGCONT));
    proceed(child);
    struct result result = finish(child);
    assert_ok(result);
    assert_lacks(result.out, "secret");
    assert_contains(result.out, "A=123456\nB=2\n");
    cr_assert_eq(count_of(result.err, "cat: -: Permission denied"), 2, "%s", result.err);
}

Test(host, the_walk_after_launch_puts_back_nothing_that_has_changed)
{
    make_tree();
    assert_ok(shell("seq -f d/%g 1500 | xargs -n 500 sh -c 'for f; do echo 0 >$f; done' -"));
    struct child child = start("sh", "-c", "exec " FOLLOW);
    assert_ok(
        shell("for round in 1 2 3 4 5 6; do for f in d/[0-9]*; do echo $round >$f; done; done"));
    assert_follows(child);
}
