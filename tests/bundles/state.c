/* --state */
#include "tests/bundles/archives.h"

SUITE(state);

#define in_state(archive, script, ...)                                                             \
    inside(format("cd /cordon/state/s; %s", script), "--state", format("s=%s", archive),           \
           ##__VA_ARGS__)

Test(state, is_kept_between_runs)
{
    for (const char *const *name = ARGV("s.tar.zst", "new/s.zip"); *name; name++) {
        assert_prints(in_state(*name, "ls -A; echo 1 > notes; echo 2 > .env; echo 3 > gone"), "");
        assert_status(in_state(*name, "echo 4 >> notes; rm gone; exit 9"), 9);
        assert_prints(in_state(*name, "ls -A; cat notes .env"), ".env\nnotes\n1\n4\n2\n");
        assert_ok(cordon("verify", *name));
    }
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(state, keeps_modes_times_links_and_holes)
{
    const char *describe = "find . -mindepth 1 -printf '%P %y %m %n %Ts %l\\n' | sort; cksum hole";
    struct result saved = in_state(
        "s.tar.gz",
        format("mkdir -p d/e; echo 1 > d/f; ln d/f g; ln -s d/f l; chmod 400 g; chmod 550 d\n"
               "truncate -s 9M hole; touch -h -d @1500000000 d d/f l; %s",
               describe));
    assert_ok(saved);
    assert_prints(in_state("s.tar.gz", format("%s; [ $(stat -c %%b hole) -lt 100 ]", describe)),
                  saved.out);
}

Test(state, a_new_archive_is_private_and_an_old_one_keeps_its_mode)
{
    assert_ok(in_state("s.tar", "true"));
    assert_prints(shell("stat -c %a s.tar; chmod 640 s.tar"), "600\n");
    assert_ok(in_state("s.tar", "touch f"));
    assert_prints(shell("stat -c %a s.tar"), "640\n");
}

Test(state, starts_from_an_archive_of_the_users_or_an_empty_file)
{
    archive_of("s.zip", {"d\\f", "1"});
    write_file("empty.tar", "");
    assert_prints(in_state("s.zip", "cat d/f"), "1");
    assert_prints(in_state("empty.tar", LIST), "");
}

Test(state, what_a_rule_hides_is_still_saved)
{
    assert_ok(in_state("s.tar", "echo 1 > a.key"));
    assert_prints(in_state("s.tar", "ls", "--hide", "*.key"), "");
    assert_prints(in_state("s.tar", "cat a.key"), "1\n");
}

Test(state, a_bad_archive_stops_the_launch_and_stays)
{
    write_file("text.tar", "precious");
    archive_of("unsafe.tar", {"../escaped", "1"});
    assert_fails(in_state("text.tar", "true"), 125, "not an archive");
    assert_fails(in_state("unsafe.tar", "true"), 125, "'../escaped'");
    assert_fails(in_state("directory", "true"), 125, ".tar.zst");
    assert_file("text.tar", "precious");
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(state, a_second_run_on_one_archive_is_refused)
{
    struct child first =
        start_inside("echo 1 > /cordon/state/s/f; echo ready; cat", "--state", "s=s.tar");
    await_output(first, "ready");
    assert_fails(in_state("./s.tar", "echo 2 > f"), 125, "another sandbox");
    assert_ok(finish(first));
    assert_prints(in_state("s.tar", "cat f"), "1\n");
    assert_fails(inside("true", "--state", "a=s.tar", "--state", "b=s.tar"), 125, "s.tar");
}

static void make_conflict(void)
{
    assert_ok(in_state("s.tar", "echo old > f"));
    struct child run =
        start_inside("echo ours > /cordon/state/s/f; echo ready; cat", "--state", "s=s.tar");
    await_output(run, "ready");
    assert_ok(shell("XDG_STATE_HOME=$HOME/other cordon run --state s=s.tar sh -c "
                    "'echo theirs > /cordon/state/s/f'"));
    assert_fails(finish(run), 125, "someone else has written it");
    assert_prints(shell("tar xOf s.tar f; cat " DELIVERIES "/*/files/f"), "theirs\nours\n");
    struct result again = cordon("recover", "--json");
    assert_status(again, 1);
    assert_contains(again.out, "\"conflict\"");
}

Test(state, a_conflict_keeps_both_until_it_is_forced)
{
    make_conflict();
    assert_fails(cordon("recover", "--force"), 2, "DEST");
    assert_fails(cordon("recover", "--force", "other.tar"), 0, "nothing to recover");
    assert_ok(cordon("recover", "--force", "s.tar"));
    assert_prints(shell("tar xOf s.tar f"), "ours\n");
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(state, a_conflict_can_be_given_up)
{
    make_conflict();
    assert_ok(cordon("recover", "--discard", "s.tar"));
    assert_prints(shell("tar xOf s.tar f"), "theirs\n");
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(state, a_full_disk_keeps_the_old_archive_and_the_new_files)
{
    struct result result = with_small_disk(
        "run() { cordon run --state s=small/s.tar sh -c \"cd /cordon/state/s; $1\"; }\n"
        "run 'echo old > f'; run 'seq 400000 > f' || echo $?\n"
        "ls -A small; tar xOf small/s.tar f\n"
        "mount --options-mode ignore -o remount,size=9m small; cordon recover; run 'tail -1 f'");
    assert_prints(result, "125\ns.tar\nold\n400000\n");
    assert_contains(result.err, "No space left");
}

Test(state, a_restore_that_does_not_fit_saves_nothing)
{
    assert_ok(shell("seq 400000 > f; tar cf s.tar f; cp s.tar before"));
    struct result result = with_small_disk("export XDG_STATE_HOME=$PWD/small\n"
                                           "cordon run --state s=s.tar true || echo $?\n"
                                           "cordon recover; cmp s.tar before");
    assert_prints(result, "125\n");
    assert_contains(result.err, "No space left");
}
