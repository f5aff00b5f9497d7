/* What an undo brings back, and what it leaves. */
#include "tests/review/support.h"

#include <sys/stat.h>

SUITE(undo);

static ino_t inode_of(const char *path)
{
    struct stat st;
    assert_works(lstat(path, &st));
    return st.st_ino;
}

#define VARIED_TREE                                                                                \
    "mkdir -p d/e empty ro; echo 1 >d/e/f; echo 2 >x; chmod 750 x; ln -s x l; mkfifo p; "          \
    "head -c 3M /dev/urandom >big; echo notes >notes; echo 1 >h; ln h h2; echo 1 >ro/f; "          \
    "chmod 555 ro; setfattr -n user.a -v 1 notes d; setfacl -m u:$(id -u):r x; truncate -s 5M "    \
    "holes; "                                                                                      \
    "echo old >old; touch -d 2001-01-01 old d/e empty"
#define VARIED_CHANGES                                                                             \
    "printf zz | dd of=big bs=1 seek=99 conv=notrunc 2>/dev/null; mv d m; echo 3 >m/e/f; "         \
    "chmod 600 x; : >notes; setfattr -x user.a notes; setfattr -n user.b -v 2 m; ln -sf h l; "     \
    "rm p holes; rmdir empty; mkdir -p n/n; touch n/n/n old; chmod 0 n/n; echo 2 >>h2; "           \
    "chmod u+w ro; rm ro/f; chmod u-w ro; setfacl -b x"

Test(undo, brings_back_content_names_modes_times_links_and_attributes)
{
    assert_ok(shell(VARIED_TREE));
    const char *before = tree(), *times = shell("stat -c %y d d/e empty ro .").out;
    ino_t big = inode_of("big"), directory = inode_of("d");
    assert_ok(inside(VARIED_CHANGES));
    assert_ok(cordon("undo"));
    assert_tree(before);
    assert_prints(shell("stat -c %y d d/e empty ro ."), times);
    cr_assert_eq(inode_of("big"), big);
    cr_assert_eq(inode_of("d"), directory);
    assert_prints(shell("du -k holes"), "0\tholes\n");
}

Test(undo, works_with_the_state_on_another_file_system)
{
    assert_ok(shell(VARIED_TREE));
    const char *before = tree();
    assert_works(mkdir(scratch("state"), 0700));
    assert_ok(
        on_changed_system(format("mount -t tmpfs state %s", scratch("state")),
                          format("export XDG_STATE_HOME=%s; cordon run sh -ec '" VARIED_CHANGES
                                 "; rm -r m big h h2; echo new >t; mv t old'; cordon undo",
                                 scratch("state"))));
    assert_tree(before);
}

Test(undo, leaves_and_names_what_the_host_has_changed_since)
{
    assert_ok(shell("echo 1 >a; echo 1 >b; echo 1 >gone; echo 1 >sly"));
    assert_ok(inside("echo 2 >a; echo 2 >b; rm gone; mkdir new; echo 2 >new/f; echo 2 >sly"));
    assert_ok(shell("echo mine >b; echo mine >gone; echo mine >new/g; cp -p sly t; echo 3 >sly; "
                    "touch -r t sly; rm t"));
    assert_changes(
        "", "modified a, modified b!, deleted gone!, added new!, added new/f, modified sly!");
    assert_lacks(cordon("diff").out, "mine");
    for (int i = 0; i < 2; i++) {
        struct result undo = cordon("undo");
        assert_fails(undo, 1, "left b: someone else has changed it since");
        assert_contains(undo.err, "left new: it holds something that stays");
        assert_prints(shell("cat a b gone new/* sly"), "1\nmine\nmine\nmine\n3\n");
    }
}

Test(undo, what_the_host_has_put_back_is_no_longer_a_change)
{
    assert_ok(shell("echo 1 >a; echo 1 >b; echo 1 >c"));
    assert_ok(inside("echo 2 >a; echo 2 >b; echo n >new; mv c d"));
    assert_ok(shell("echo 1 >a; rm new; mv d c"));
    assert_changes("", "modified b");
    assert_ok(cordon("undo"));
}

Test(undo, goes_back_to_what_the_host_left_during_the_run)
{
    assert_ok(shell("echo 1 | tee edited saved removed open"));
    struct child session = start_session("-q");
    in_session(session, "echo 2 | tee edited saved removed made; exec 3>>open; echo 2 >&3");
    assert_ok(shell("echo mine | tee edited made new; mv new saved; rm removed; echo mine >>open"));
    in_session(session, "echo 3 | tee edited saved removed; rm made; echo 3 >&3");
    assert_ok(finish(session));
    assert_ok(cordon("undo"));
    assert_prints(shell("ls | xargs; cat edited made saved open | xargs"),
                  "edited made open saved\nmine mine mine 1 2 mine\n");
}

Test(undo, a_renamed_directory_is_one_entry_and_no_copy)
{
    assert_ok(shell("mkdir d; for i in $(seq 300); do head -c 9000 /dev/zero >d/$i; done"));
    const char *before = tree();
    assert_ok(inside("mv d m"));
    assert_prints(shell("find ~/.local/state/cordon/records -type f -size +1k | wc -l"), "0\n");
    cr_assert_str_eq(query("diff", ".changes | length"), "602");
    assert_ok(cordon("undo"));
    assert_tree(before);
}

Test(undo, leaves_what_the_host_changed_in_a_renamed_directory)
{
    assert_ok(shell("mkdir -p d/e d/k; echo 1 | tee d/f d/e/f d/e/g d/k/f"));
    ino_t kept = inode_of("d/k/f");
    assert_ok(inside("mv d m"));
    assert_ok(shell("sleep .02; echo mine >m/e/f"));
    assert_fails(cordon("undo"), 1, "left m/e/f: someone else");
    assert_prints(shell("find . -type f | sort | xargs; cat m/e/f"),
                  "./d/e/g ./d/f ./d/k/f ./m/e/f\nmine\n");
    cr_assert_eq(inode_of("d/k/f"), kept);
}

Test(undo, by_path_and_then_the_rest)
{
    assert_ok(shell("mkdir -p d/e moved; echo 1 | tee a b from d/f d/e/f moved/f moved/g"));
    const char *before = tree();
    assert_ok(inside("echo 2 | tee a b; rm -r d; mv from to; mv moved there"));
    assert_prints(cordon("undo", "--dry-run", "a", "to"),
                  "would restore a\nwould restore from\nwould remove to\n");
    assert_file("a", "2\n");
    assert_ok(cordon("undo", "./a", "to", scratch("work/d/e"), "moved/f"));
    assert_prints(shell("find . -type f | sort | xargs; cat a b"),
                  "./a ./b ./d/e/f ./from ./moved/f ./there/g\n1\n2\n");
    assert_ok(shell("cd d; cordon undo f"));
    assert_file("d/f", "1\n");
    assert_fails(cordon("undo", "../elsewhere"), 3, "lies outside the workspace");
    assert_ok(cordon("undo"));
    assert_tree(before);
}

Test(undo, a_file_that_nobody_may_read_comes_back)
{
    assert_ok(shell("echo 1 | tee gone written; setfattr -n user.a -v 1 gone; chmod 0 gone; chmod "
                    "200 written"));
    assert_ok(inside("rm -f gone; echo 2 >written"));
    assert_ok(cordon("undo"));
    assert_prints(shell("stat -c %a gone written; chmod u+r *; cat gone written; getfattr "
                        "--only-values -n user.a gone"),
                  "0\n200\n1\n1\n1");
}

Test(undo, a_hard_link_comes_back_as_one)
{
    assert_ok(shell("mkdir far; for f in gone edited both; do echo 1 >$f; ln $f far/$f; done"));
    const char *before = tree();
    assert_ok(inside("echo 2 >>edited; rm gone edited both far/both"));
    assert_ok(cordon("undo"));
    assert_tree(before);
    assert_changes("", "");
}

/* Such a write is allowed only while the sandbox knows another name of the file. */
Test(undo, a_write_through_a_removed_name_is_taken_back_under_the_others)
{
    assert_ok(shell("mkdir far; echo 1 >a; ln a far/b"));
    const char *before = tree();
    assert_ok(inside("exec 3<>a 4<far/b; rm a; echo 2 >&3"));
    const char *listed = changes("");
    assert_ok(cordon("undo"));
    assert_tree(before);
    cr_assert_str_eq(listed, "deleted a, modified far/b");
    assert_changes("", "");
}

Test(undo, a_write_through_a_removed_name_goes_back_to_a_checkpoint)
{
    assert_ok(shell("echo 1 >a; ln a b"));
    const char *before = tree();
    struct child session = start_session("-q", "--name", "live");
    in_session(session, "exec 3<>a 4<b; rm a");
    assert_ok(cordon("checkpoint", "live"));
    in_session(session, "echo 3 >&3");
    assert_ok(cordon("undo", "--to", "1"));
    assert_file("b", "1\n");
    in_session(session, "echo 4 >&3");
    assert_ok(finish(session));
    assert_ok(cordon("undo"));
    assert_tree(before);
}

Test(undo, a_write_through_a_removed_name_loses_no_edit_of_the_host)
{
    assert_ok(shell("echo 1 >a; ln a b"));
    struct child session = start_session("-q");
    in_session(session, "exec 3<>a 4<b; printf 2 >&3; rm a");
    assert_ok(shell("echo mine >b"));
    in_session(session, "echo XXX >&3");
    assert_ok(finish(session));
    assert_ok(cordon("undo"));
    assert_prints(shell("cat a b"), "1\nmine\n");
}

Test(undo, an_edit_of_the_host_comes_back_under_each_name_of_the_file)
{
    assert_ok(shell("mkdir d"));
    struct child session = start_session("-q");
    in_session(session, "echo 1 >a; ln a d/b");
    assert_ok(shell("echo mine >d/b; sleep .02"));
    in_session(session, "mv d m; echo 2 >a; rm a");
    assert_ok(finish(session));
    assert_ok(cordon("undo"));
    assert_prints(shell("ls | xargs; cat a d/b; stat -c %h a"), "a d\nmine\nmine\n2\n");
    assert_changes("", "");
}

Test(undo, a_hard_link_joins_the_name_that_an_earlier_undo_brought_back)
{
    assert_ok(shell("echo 1 >a; ln a b"));
    const char *before = tree();
    assert_ok(inside("rm a b"));
    assert_ok(cordon("undo", "b"));
    assert_ok(cordon("undo"));
    assert_tree(before);
    assert_changes("", "");
}

Test(undo, two_copies_of_a_file_that_undos_made_are_told_apart)
{
    assert_ok(shell("echo 1 >a; echo 2 >b"));
    struct child session = start_session("-q", "--name", "live");
    assert_ok(cordon("checkpoint", "live"));
    in_session(session, "rm a");
    assert_ok(cordon("undo", "--to", "1"));
    in_session(session, "mv a b");
    const char *moved = tree();
    assert_ok(cordon("checkpoint", "live"));
    assert_ok(cordon("undo", "--to", "1"));
    assert_ok(cordon("undo", "--to", "2"));
    assert_tree(moved);
    assert_ok(finish(session));
}

Test(undo, follows_no_link_of_the_sandbox)
{
    assert_ok(shell("mkdir d other; echo 1 >d/f; echo other >other/f; echo 1 >g; echo target >t"));
    const char *before = tree();
    assert_ok(inside("rm -r d g; ln -s other d; ln -s t g"));
    assert_ok(cordon("undo", "d/f", "g"));
    assert_tree(before);
}

Test(undo, follows_no_link_that_came_since)
{
    assert_ok(shell("mkdir d ../outside; echo 1 >d/f"));
    assert_ok(inside("rm d/f"));
    assert_ok(shell("rmdir d; ln -s ../outside d"));
    assert_fails(cordon("undo"), 1, "left d/f");
    cr_assert(!exists(scratch("outside/f")));
}

Test(undo, older_runs_follow_and_an_undo_is_undone_by_its_id)
{
    write_file("a", "0\n");
    for (int i = 1; i <= 3; i++)
        assert_ok(inside(format("echo %d >>a; echo %d >t; mv t b", i, i)));
    assert_ok(inside("mv a c; mv c a; ln b l; rm l"));
    assert_ok(cordon("undo"));
    const char *undo = latest_run();
    assert_changes(format("--run %s", undo), "modified a, modified b");
    assert_ok(cordon("undo", "--run", undo));
    assert_file("b", "3\n");
    for (int i = 0; i < 3; i++)
        assert_ok(cordon("undo"));
    assert_prints(shell("ls; cat a"), "a\n0\n");
    assert_fails(cordon("undo"), 0, "no changes to take back");
}

Test(undo, runs_that_overlap_keep_separate_records)
{
    assert_ok(shell("echo 0 | tee a b both"));
    struct child first = start_session(NULL);
    const char *id = latest_run();
    in_session(first, "echo 1 | tee a both");
    assert_ok(inside("echo 2 | tee b both"));
    assert_contains(finish(first).err, format("cordon undo --run %s", id));
    assert_changes("", "modified b, modified both");
    assert_changes(format("--run %s", id), "modified a, modified both!");
    assert_ok(cordon("undo"));
    assert_ok(cordon("undo"));
    assert_prints(shell("cat a b both | xargs"), "0 0 0\n");
}

Test(undo, the_sandbox_cannot_change_a_saved_file_that_it_has_open)
{
    assert_ok(shell("echo 1 | tee a b c; setfattr -n user.a -v 1 a b c"));
    const char *before = tree();
    assert_prints(inside("exec 3>>a 4<b 5>>c; rm a b; echo t >t; mv t c; echo x >&3; echo x >&5; "
                         "echo x >/proc/self/fd/4; chmod 0 /proc/self/fd/3; stat -L -c %h "
                         "/proc/self/fd/3 /proc/self/fd/4"),
                  "0\n0\n");
    assert_ok(cordon("undo"));
    assert_tree(before);
}

Test(undo, a_file_that_the_host_has_open_is_copied)
{
    write_file("log", "1\n");
    assert_prints(shell("exec 3>>log; cordon run rm log; echo 2 >&3; stat -Lc %h /dev/fd/3"),
                  "0\n");
    assert_ok(cordon("undo"));
    assert_file("log", "1\n");
}

/* No lease tells of an O_PATH descriptor. */
Test(undo, a_saved_file_that_the_host_went_on_writing_is_not_restorable)
{
    write_file("log", "1\n");
    assert_ok(host("/usr/bin/python3", "-c",
                   "import os; fd = os.open('log', os.O_PATH); os.system('cordon run rm log'); "
                   "open(f'/proc/self/fd/{fd}', 'a').write('2')"));
    assert_changes("", "deleted log!");
    assert_fails(cordon("undo"), 1, "left log");
    cr_assert(!exists("log"));
}

Test(undo, a_database_goes_back_with_its_log_or_not_at_all)
{
    assert_ok(shell("echo 0 | tee db db-wal other"));
    assert_ok(inside("echo 1 | tee db db-wal other"));
    write_file("db-wal", "mine\n");
    assert_changes("", "modified db!, modified db-wal!, modified other");
    assert_fails(cordon("undo"), 1, "left db: it goes back only together");
    assert_prints(shell("cat db db-wal other | xargs"), "1 mine 0\n");
}

Test(undo, spares_a_database_that_the_host_has_written_through_its_log)
{
    assert_ok(shell("sqlite3 db 'pragma journal_mode=wal; create table t(x)'"));
    assert_ok(inside("sqlite3 db 'insert into t values (1)'"));
    struct child holder =
        start("sh", "-c", "{ echo 'insert into t values (2); select 7;'; read _; } | sqlite3 db");
    assert_eventually(exists("db-wal") &&
                      contains(shell("sqlite3 db 'select * from t' || :").out, "2"));
    assert_fails(cordon("undo"), 1, "left db");
    assert_ok(finish(holder));
    assert_prints(shell("sqlite3 db 'select * from t; pragma integrity_check'"), "1\n2\nok\n");
}

Test(undo, a_change_that_failed_or_did_nothing_is_none)
{
    assert_ok(shell("mkdir d; echo 1 | tee d/f ro; chmod 444 ro"));
    assert_ok(inside("probe rmdir d || [ $? = 39 ]; probe write ro x || [ $? = 13 ]; exec 3<>d/f; "
                     "chmod -R u+r ."));
    cr_assert_str_eq(query("runs", ".runs | length"), "0");
}

Test(undo, no_undo_and_scratch_keep_nothing)
{
    assert_ok(inside("echo 1 >a", "--no-undo"));
    assert_ok(inside("echo 1 >a", "--scratch"));
    assert_prints(shell("find ~/.local/state -name run.json"), "");
    write_file(".cordon", "no-undo\n");
    assert_fails(inside("true"), 125, "can only tighten");
}
