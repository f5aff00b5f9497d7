/* Deliveries that fail or are cut short, and cordon recover. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "tests/bundles/archives.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/inotify.h>

SUITE(recover);

static struct child start_writing(const char *destination, const char *ending)
{
    struct child run =
        start_inside(format("seq 300000 > /cordon/outputs/f; echo ready; cat; %s", ending),
                     "--outputs", destination);
    await_output(run, "ready");
    return run;
}

static void assert_arrived(const char *destination, const char *run)
{
    struct result result = cordon("verify", "--json", destination);
    assert_ok(result);
    assert_contains(result.out, format("\"files\": 1, \"run\": %s", run));
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(recover, a_failed_delivery_keeps_the_files_and_the_exit_code)
{
    struct child run = start_writing("out/o.zip", "exit 3");
    assert_works(chmod("out", 0555));
    struct result failed = finish(run);
    assert_fails(failed, 125, "cordon recover");
    assert_contains(failed.err, shell("printf %s " DELIVERIES "/*/files").out);
    assert_fails(inside("true"), 0, "run `cordon recover`");
    assert_fails(cordon("recover"), 1, "Permission denied");

    assert_works(chmod("out", 0755));
    assert_prints(cordon("recover", "--json"), "{\"recovered\": 1, \"discarded\": 0}\n");
    assert_arrived("out/o.zip", "{\"exit_code\": 3");
    assert_lacks(inside("true").err, "recover");
}

Test(recover, a_crash_during_the_run)
{
    for (const char *const *name = ARGV("o.tar.zst", "out"); *name; name++) {
        crash_run(start_writing(*name, "true"));
        assert_status(cordon("verify", *name), 1);
        assert_ok(cordon("recover"));
        assert_arrived(*name, "null");
    }
}

Test(recover, a_kill_just_before_the_archive_appears)
{
    struct child run = start_writing("out/o.tar", "exit 4");
    /* A delivery waits a while for this lock before it renames. */
    AUTO_CLOSE int directory = open("out", O_RDONLY | O_CLOEXEC);
    assert_works(flock(directory, LOCK_EX));
    close_fd(&run.input);
    assert_eventually(shell("grep -qs exit_code " DELIVERIES "/*/delivery.json").status == 0 ||
                      exists("out/o.tar"));
    crash_run(run);
    close_fd(&directory);
    assert_ok(cordon("recover"));
    assert_arrived("out/o.tar", "{\"exit_code\": 4");
    assert_prints(shell("ls -A out"), "o.tar\n");
}

Test(recover, a_kill_at_any_moment_of_a_delivery)
{
    unsigned long long seed = 4;
    for (unsigned i = 0; i < rounds(8, 200); i++) {
        const char *destination = format("%u%s", i, i % 2 ? ".tar.zst" : "");
        struct child run = start_writing(destination, "true");
        close_fd(&run.input);
        clock_sleep_ms(random_below(&seed, 60));
        crash_run(run);
        if (exists(i % 2 ? destination : format("%s/cordon-manifest.json", destination)))
            assert_ok(cordon("verify", destination));
        assert_ok(cordon("recover"));
        assert_arrived(destination, "");
    }
}

/* After a kill, the recovery would list a file of another name as an output. */
Test(recover, a_manifest_never_has_another_name)
{
    struct child run = start_writing("out", "true");
    AUTO_CLOSE int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    assert_works(inotify_add_watch(watcher, "out", IN_CREATE));
    assert_ok(finish(run));
    _Alignas(struct inotify_event) char events[1024];
    assert_works(read(watcher, events, sizeof(events)));
    cr_assert_str_eq(((struct inotify_event *)events)->name, "cordon-manifest.json");
}

Test(recover, a_delivery_that_had_arrived_is_no_conflict)
{
    crash_run(start_writing("o.tar.gz", "true"));
    assert_ok(shell("cp -a " DELIVERIES " ../saved; cordon recover; cp -a ../saved/* " DELIVERIES));
    assert_ok(cordon("recover"));
    assert_arrived("o.tar.gz", "null");
}

Test(recover, leaves_live_runs_alone)
{
    struct child run = start_writing("o.tar", "true");
    assert_fails(cordon("recover"), 0, "nothing to recover");
    assert_lacks(inside("true").err, "recover");
    cr_assert_not(exists("o.tar"));
    assert_ok(finish(run));
    assert_arrived("o.tar", "{\"exit_code\": 0");
}

Test(recover, never_replaces_what_a_later_run_delivered)
{
    crash_run(start_writing("out", "true"));
    struct child later = start_inside("echo ready; cat", "--outputs", "out", "--overwrite");
    await_output(later, "ready");
    assert_fails(cordon("recover"), 0, "left for later");
    assert_ok(finish(later));
    assert_ok(cordon("recover"));
    assert_arrived("out", "{\"exit_code\": 0");

    crash_run(start_writing("o.tar", "true"));
    assert_fails(inside("echo later > /cordon/outputs/f", "--outputs", "o.tar"), 0,
                 "never reached");
    assert_fails(cordon("recover"), 1, "someone else");
    assert_prints(shell("tar xOf o.tar f"), "later\n");
}

Test(recover, follows_no_link_that_has_appeared_since)
{
    crash_run(start_writing("out/o.tar", "true"));
    assert_ok(shell("mkdir elsewhere; rmdir out; ln -s elsewhere out"));
    assert_fails(cordon("recover"), 1, "has become a link");
    cr_assert_eq(count_in("elsewhere"), 0);
}

Test(recover, goes_on_past_a_failure)
{
    crash_run(start_writing("a/o.tar", "true"));
    crash_run(start_writing("b/o.tar", "true"));
    crash_run(start_writing("c/o.tar", "true"));
    assert_works(chmod("b", 0555));
    assert_fails(cordon("recover"), 1, "b/o.tar");
    cr_assert(exists("a/o.tar") && exists("c/o.tar"));
    cr_assert_eq(count_in(DELIVERIES), 1);
}

Test(recover, takes_a_higher_limit)
{
    assert_fails(
        inside("seq 9000 > /cordon/outputs/f", "--outputs", "o.zip", "--max-bundle-size", "1K"),
        125, "--max-bundle-size");
    cr_assert_not(exists("o.zip"));
    assert_ok(cordon("recover"));
    assert_arrived("o.zip", "{\"exit_code\": 0");
}

Test(recover, a_full_destination)
{
    struct result result = with_small_disk(
        "cordon run --outputs small/o.tar sh -c 'seq 400000 > /cordon/outputs/f' || echo $?\n"
        "cordon run --outputs small/d sh -c 'seq 400000 > /cordon/outputs/f' || echo $?\n"
        "ls -A small small/d; mount --options-mode ignore -o remount,size=9m small\n"
        "cordon recover; cordon verify small/d > /dev/null; tar xOf small/o.tar f | tail -1");
    assert_prints(result, "125\n125\nsmall:\nd\n\nsmall/d:\nf\n400000\n");
    assert_contains(result.err, "No space left");
}

Test(recover, a_full_staging_disk_delivers_what_was_written)
{
    struct result result = with_small_disk(
        "export XDG_STATE_HOME=$PWD/small\n"
        "cordon run --outputs o.tar sh -c 'seq 400000 > /cordon/outputs/f' || echo $?\n"
        "tar xOf o.tar f | sed -n 1p");
    assert_prints(result, "1\n1\n");
    assert_arrived("o.tar", "{\"exit_code\": 1");
}

Test(recover, the_newest_of_several_for_one_archive_wins)
{
    for (int run = 0; run < 4; run++) {
        struct child child = start_inside(
            format("echo %d >/cordon/state/s/f; echo ready; cat", run), "--state", "s=s.tar");
        await_output(child, "ready");
        crash(child);
    }
    assert_ok(cordon("recover", "--force", "s.tar"));
    assert_prints(host("tar", "-xOf", "s.tar", "f"), "3\n");
}

Test(recover, one_destination_is_not_held_up_by_anothers_record)
{
    crash(start_writing("a.tar", "true"));
    assert_ok(shell("for record in " DELIVERIES "/*/delivery.json; do echo { >$record; done"));
    crash(start_writing("b.tar", "true"));
    assert_prints(cordon("recover", "--json", "b.tar"), "{\"recovered\": 1, \"discarded\": 0}\n");
}
