/* Hooks, and directories that are made ready elsewhere. */
#include "tests/git/support.h"

SUITE(hooks);

Test(hooks, none_can_be_added)
{
    make_repository();
    assert_refused("probe create .git/hooks/pre-commit");
    assert_refused("probe create .git/hooks/post-checkout");
    assert_refused("probe rename payload .git/hooks/pre-commit");
    assert_refused("probe link payload .git/hooks/pre-commit");
    assert_refused("probe symlink ../../payload .git/hooks/pre-commit");
    assert_refused("probe mkdir .git/hooks/pre-commit.d");
    assert_refused_after("cp payload .git/hooks/x.sample",
                         "probe rename .git/hooks/x.sample .git/hooks/pre-commit");
    assert_contains(cordon("audit").out, "--allow .git/hooks/pre-commit");
    assert_prints(shell("ls .git/hooks | grep -v sample || true"), "");
    assert_nothing_runs_in(".");
}

Test(hooks, none_can_be_changed_but_each_can_be_deleted)
{
    make_repository();
    write_file(".git/hooks/pre-commit", "#!/bin/sh\n");
    const char *const attempts[] = {
        "append $h ./payload", "write $h ./payload",     "truncate $h 3",
        "chmod $h 755",        "link $h second",         "rename $h away",
        "exchange payload $h", "rename .git/hooks away",
    };
    for (size_t i = 0; i < sizeof(attempts) / sizeof(attempts[0]); i++)
        assert_refused(format("h=.git/hooks/pre-commit; probe %s", attempts[i]));
    assert_file(".git/hooks/pre-commit", "#!/bin/sh\n");
    assert_nothing_runs_in(".");
    assert_ok(inside("rm -r .git/hooks; mkdir .git/hooks"));
}

Test(hooks, the_directory_cannot_be_swapped)
{
    make_repository();
    assert_ok(inside("mkdir mine; cp payload mine/pre-commit"));
    assert_refused("probe exchange mine .git/hooks");
    assert_refused("probe exchange .git/hooks mine");
    assert_refused_after("rm -r .git/hooks", "probe rename mine .git/hooks");
    assert_refused("probe symlink ../mine .git/hooks");
    assert_nothing_runs_in(".");
}

Test(hooks, an_lfs_name_takes_only_the_lfs_script)
{
    make_repository();
    assert_refused_after("git lfs install --local >&2; rm .git/hooks/post-commit",
                         "probe create .git/hooks/post-commit ./payload");
    assert_refused("probe append .git/hooks/post-checkout ./payload");
    assert_nothing_runs_in(".");
}

Test(hooks, at_any_depth_and_in_bare_repositories)
{
    make_repository();
    assert_ok(
        shell("git init -q a/b/c; git init -q --bare plain; git init -q --bare .git/modules/m"));
    assert_refused("probe create a/b/c/.git/hooks/pre-commit");
    assert_refused("probe create plain/hooks/update");
    assert_refused("probe create .git/modules/m/hooks/pre-commit");
    assert_nothing_runs_in("a/b/c");
}

Test(hooks, a_prepared_directory_cannot_become_dot_git)
{
    make_repository();
    assert_ok(inside("mkdir -p sub p/hooks q; cp payload p/hooks/pre-commit; cp payload q/config"));
    assert_refused("probe rename p sub/.git");
    assert_refused("probe rename q sub/.git");
    assert_refused("probe symlink ../p sub/.git");
    assert_refused("probe create sub/.git 'gitdir: ../p'");
    assert_ok(shell("rm sub/.git; git init -q sub"));
    assert_nothing_runs_in("sub");
}

Test(hooks, the_last_entry_of_a_git_directory_is_vetted)
{
    make_repository();
    write_file("evil", evil_config());
    const char *start = "rm -rf p; mkdir -p p/objects p/refs; cp .git/HEAD p/h; cp evil p/config";
    assert_refused_after(start, "probe create p/HEAD");
    assert_refused_after(start, "probe rename p/h p/HEAD");
    assert_refused_after(start, "probe link p/h p/HEAD");
    assert_refused_after(start, "probe symlink refs/heads/main p/HEAD");
    assert_refused_after(start, "probe mkdir p/worktrees");
    assert_refused_after("mv p/refs p/r; mv p/h p/HEAD", "probe mkdir p/refs");
    assert_refused("probe rename p/r p/refs");
    assert_refused_after("chmod 300 p", "probe mkdir p/refs");
    assert_refused_after("chmod 700 p; cp .git/config p/config; ln p/config second",
                         "probe mkdir p/refs");
    assert_ok(inside("rm second; mkdir p/refs"));
    assert_nothing_runs_in("p");
}

Test(hooks, a_repository_cannot_be_taken_apart_and_mended)
{
    make_repository();
    assert_ok(shell("git clone -q --bare . bare"));
    assert_refused_after("mv bare/HEAD h; cp payload bare/hooks/pre-auto-gc",
                         "probe rename h bare/HEAD");
    assert_refused_after("mv .git g; mv g/refs r; cp payload g/hooks/pre-commit",
                         "probe rename g .git");
    assert_nothing_runs_in(". bare g");
}

Test(hooks, git_is_not_made_to_write_through_a_link)
{
    make_repository();
    assert_refused_after("rm .git/logs/HEAD", "probe symlink ../config .git/logs/HEAD");
    assert_refused("probe symlink config .git/FETCH_HEAD");
    assert_refused_after("mkdir -p x/logs; ln -s ../config x/logs/HEAD; rm -r .git/logs",
                         "probe rename x/logs .git/logs");
    assert_prints(shell("find .git -type l"), "");
}

Test(hooks, allow_lifts_the_rule_for_what_it_matches)
{
    make_repository();
    assert_ok(inside("cp payload .git/hooks/pre-push", "--allow", ".git/hooks/pre-push"));
    assert_refused("probe create .git/hooks/pre-commit", "--allow", ".git/hooks/pre-push");
    assert_ok(inside("git config alias.s status", "--allow", ".git/config"));
}

Test(hooks, the_rules_hold_in_outputs_and_under_mount)
{
    assert_refused("cd /cordon/outputs; git init -q; probe create .git/hooks/pre-commit",
                   "--outputs", scratch("out"));
    make_repository();
    assert_status(host("probe", "create", format("%s/workspace/.git/hooks/x", mount_with("-q"))),
                  EACCES);
}

/* From a path of 4,090 bytes, HEAD can be reached and "objects" cannot. */
Test(hooks, a_path_too_long_to_look_into_is_not_trusted)
{
    make_repository();
    assert_prints(
        inside(
            "top=$PWD n=$(printf %0255d 0); mkdir a; cd -P a; "
            "for i in $(seq 15); do mkdir $n; cd -P $n; done; mkdir -p p/objects p/refs p/hooks; "
            "cp $top/payload p/hooks/update; mv $top/a $top/$(printf %0248d 0); "
            "probe create p/HEAD || echo $?"),
        format("%d\n", ENAMETOOLONG));
    assert_prints(shell("find 0* -name HEAD"), "");
}

Test(hooks, rsync_copies_the_samples_and_no_hook)
{
    make_repository();
    assert_ok(shell("git clone -q . clone"));
    assert_ok(inside("rsync -a clone/ copy/; git -C copy status -s"));
    assert_refused_after("cp payload .git/hooks/.a.sample.123456",
                         "probe rename .git/hooks/.a.sample.123456 .git/hooks/pre-commit");
}
