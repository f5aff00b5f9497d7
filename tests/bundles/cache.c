/* The cache of unpacked bundles, and the process that fills it. */
#include "tests/bundles/archives.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>

SUITE(cache);

#define UNPACKS "unpacking a bundle"

static bool unpacks(const char *archive, const char *cache_size)
{
    struct result result = in_bundle(archive, "true", "-v", "--bundle-cache-size", cache_size);
    assert_ok(result);
    return contains(result.err, UNPACKS);
}

Test(cache, is_shared_by_content)
{
    archive_of("a.tar", {"f", "1"});
    assert_ok(shell("cp a.tar copy"));
    cr_assert(unpacks("a.tar", "1G"));
    cr_assert_not(unpacks("a.tar", "1G"));
    cr_assert_not(unpacks("copy", "1G"));
    cr_assert_eq(count_in(CACHE), 1);
}

Test(cache, an_archive_of_the_same_size_and_time_is_read_again)
{
    archive_of("a.tar", {"f", "0"});
    struct stat first;
    assert_works(stat("a.tar", &first));
    for (int i = 1; i <= 4; i++) {
        archive_of("a.tar", {"f", format("%d", i)});
        assert_works(
            utimensat(AT_FDCWD, "a.tar", (struct timespec[]){first.st_atim, first.st_mtim}, 0));
        assert_prints(in_bundle("a.tar", "cat f"), format("%d", i));
    }
}

Test(cache, an_entry_serves_only_those_who_ask_the_same)
{
    archive_of("unsafe.tar", {"f", "1"}, {"../g", "2"});
    for (int i = 0; i < 2; i++)
        assert_contains(in_bundle("unsafe.tar", "true", "--skip-unsafe").err, "left out '../g'");
    assert_fails(in_bundle("unsafe.tar", "true"), 125, "'../g'");

    archive_of("a.zip", {"\xd6\xd0", "1"});
    assert_prints(in_bundle("a.zip", "ls", "--bundle-charset", "GBK"), "中\n");
    assert_prints(in_bundle("a.zip", "ls"), "╓╨\n");
}

Test(cache, limits_hold_for_a_cached_entry)
{
    archive_of("a.tar", {"f", "12345"}, {"g", "6"});
    assert_ok(in_bundle("a.tar", "true"));
    assert_fails(in_bundle("a.tar", "true", "--max-bundle-size", "5"), 125, "--max-bundle-size");
    assert_fails(in_bundle("a.tar", "true", "--max-bundle-entries", "1"), 125,
                 "--max-bundle-entries");
}

static void make_three_of_a_mebibyte(void)
{
    assert_ok(shell("for n in a b c; do head -c 1M /dev/urandom > $n; tar cf $n.tar $n; done"));
}

Test(cache, the_least_recently_used_is_evicted)
{
    make_three_of_a_mebibyte();
    cr_assert(unpacks("a.tar", "2500K") && unpacks("b.tar", "2500K"));
    cr_assert_not(unpacks("a.tar", "2500K"));
    cr_assert(unpacks("c.tar", "2500K"));
    cr_assert_eq(count_in(CACHE), 2);
    cr_assert_not(unpacks("a.tar", "2500K"));
    cr_assert(unpacks("b.tar", "2500K"));
}

Test(cache, what_is_mounted_is_never_evicted)
{
    make_three_of_a_mebibyte();
    struct child holder =
        start_inside("echo ready; cat; cmp a /cordon/bundles/b/a", "--bundle", "b=a.tar");
    await_output(holder, "ready");
    cr_assert(unpacks("b.tar", "1K"));
    cr_assert_eq(count_in(CACHE), 1);
    cr_assert_not(unpacks("a.tar", "1K"));
    assert_ok(finish(holder));
}

Test(cache, racing_launches_unpack_once)
{
    assert_ok(shell("seq 500000 > f; tar cf a.tar f; bzip2 -1 a.tar"));
    struct child launches[5];
    for (size_t i = 0; i < 5; i++)
        launches[i] = start_inside("cmp f /cordon/bundles/b/f; echo ready; cat", "--bundle",
                                   "b=a.tar.bz2", "-v");
    for (size_t i = 0; i < 5; i++)
        await_output(launches[i], "ready");
    int unpacked = 0;
    for (size_t i = 0; i < 5; i++) {
        struct result result = finish(launches[i]);
        assert_ok(result);
        unpacked += contains(result.err, UNPACKS);
    }
    cr_assert_eq(unpacked, 1);
    cr_assert_eq(count_in(CACHE), 1);
}

/* Its helper would need minutes for the padding, once it has written the file. */
static struct child start_endless_unpacking(void)
{
    assert_ok(
        shell("seq 200000 > f; tar c f | bzip2 -1 > endless; head -c 8M /dev/zero | bzip2 > z\n"
              "for i in $(seq 14); do cat z z > y; mv y z; done; cat z >> endless"));
    struct child launch =
        start_inside("true", "--bundle", "b=endless", "--max-bundle-size", "1000G");
    assert_eventually(*shell("find " CACHE " -name '*.part' -size +1").out);
    return launch;
}

static pid_t helper_of(struct child launch)
{
    return (pid_t)strtol(shell(format("pgrep -P %d cordon-archive", launch.pid)).out, NULL, 10);
}

static bool has_ended(pid_t pid)
{
    return !*shell(format("ps -o stat= -p %d | grep -v Z", pid)).out;
}

Test(cache, a_kill_in_mid_unpack_leaves_no_entry_and_no_helper)
{
    struct child launch = start_endless_unpacking();
    pid_t helper = helper_of(launch);
    assert_works(kill(launch.pid, SIGKILL));
    assert_status(finish(launch), 128 + SIGKILL);
    assert_eventually(has_ended(helper));
    assert_prints(shell("find " CACHE " -type f ! -name '*.part'"), "");

    archive_of("other.tar", {"f", "1"});
    assert_prints(in_bundle("other.tar", "cat f"), "1");
    assert_prints(shell("find " CACHE " -name '*.part'"), "");
}

Test(cache, a_half_written_entry_is_made_again)
{
    assert_ok(shell("seq 100000 > f; tar cf a.tar f"));
    assert_ok(in_bundle("a.tar", "true"));
    assert_ok(shell("cd " CACHE "; e=$(ls); yes | head -c 2M > ${e%.*}.part; rm $e"));
    assert_ok(in_bundle("a.tar", "cmp f $CORDON_WORKSPACE/f"));
    cr_assert_eq(count_in(CACHE), 1);
}

Test(cache, the_parser_is_confined_and_its_death_is_reported)
{
    assert_works(setenv("AWS_SECRET_ACCESS_KEY", "sesame", 1));
    struct child launch = start_endless_unpacking();
    pid_t helper = helper_of(launch);
    cr_assert_gt(helper, 0);
    const char *status = read_file(format("/proc/%d/status", helper));
    assert_contains(status, "NoNewPrivs:\t1");
    assert_contains(status, "Seccomp:\t2");
    assert_status(host("grep", "-q", "sesame", format("/proc/%d/environ", helper)), 1);
    assert_prints(shell(format("ls /proc/%d/fd | wc -l", helper)), "5\n");
    assert_works(kill(helper, SIGKILL));
    assert_fails(finish(launch), 125, "cordon-archive died");
    cr_assert_eq(count_in(CACHE), 0);
}

Test(cache, a_damaged_entry_is_made_again)
{
    archive_of("a.tar", {"f", "1"});
    assert_ok(in_bundle("a.tar", "true"));
    assert_ok(shell("truncate -s 100 " CACHE "/*"));
    assert_prints(in_bundle("a.tar", "cat f"), "1");
}

Test(cache, only_a_synced_entry_outlives_a_restart)
{
    const char *restart =
        "cd " CACHE "; for e in *.boot-*; do [ ! -e $e ] || mv $e ${e%.*}.boot-0; done";
    archive_of("a.tar", {"f", "1"});
    cr_assert(unpacks("a.tar", "1G"));
    assert_ok(shell(restart));
    cr_assert(unpacks("a.tar", "1G"));
    cr_assert_eq(count_in(CACHE), 1);

    assert_ok(shell("touch -m -d '2 minutes ago' " CACHE "/*"));
    cr_assert_not(unpacks("a.tar", "1G"));
    assert_ok(shell(restart));
    cr_assert_not(unpacks("a.tar", "1G"));
}

Test(cache, long_unpacking_shows_a_bar_on_a_terminal)
{
    struct child launch = start_endless_unpacking();
    crash_run(launch);
    struct child shown =
        start("script", "-qfec", "cordon run --bundle b=endless --max-bundle-size 1000G true",
              "/dev/null");
    await_output(shown, "cordon: unpacking [");
    cr_assert_eq(write(shown.input, "\003", 1), 1);
    assert_status(finish(shown), 128 + SIGINT);
}
