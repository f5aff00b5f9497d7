/* cordon mount and cordon umount. */
#include "tests/cli/support.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/stat.h>

SUITE(mount);

static bool is_mounted(void)
{
    return contains(read_file("/proc/self/mounts"), scratch("%s", ""));
}

/* Only this test's processes name its scratch directory. */
static pid_t supervisor_of(const char *view)
{
    const char *pid = output_of(host("pgrep", "-of", format("^cordon mount .*%s", view)));
    return (pid_t)strtol(pid, NULL, 10);
}

Test(mount, serves_the_workspace_under_its_rules)
{
    write_file("key.pem", "secret\n");
    const char *view = mount_with("--deny", "*.pem");
    write_file(format("%s/workspace/file", view), "made\n");
    assert_file("file", "made\n");
    assert_errno(open(format("%s/workspace/key.pem", view), O_RDONLY), EACCES);
    assert_errno(symlink("/usr/bin/env", format("%s/workspace/out", view)), EACCES);
    assert_fails(cordon("umount", view), 0, "symlink out");
    cr_assert_not(is_mounted());
    assert_prints(host("ls", "-A", view), "");
    assert_json_error(cordon("umount", "--json", view), 1, "not_mounted");
}

Test(mount, folders_may_have_any_name)
{
    write_file(ODD_NAME "/file", "text\n");
    const char *view = scratch("%s/view", ODD_NAME);
    const char *mounted = output_of(cordon("mount", "--json", "-C", ODD_NAME, view));
    assert_member(mounted, "mounts.0.path", scratch("%s/view/workspace", ODD_NAME_LOSSY));
    assert_file(format("%s/workspace/file", view), "text\n");
    assert_member(output_of(cordon("umount", "--json", view)), "unmounted",
                  scratch("%s/view", ODD_NAME_LOSSY));
    cr_assert_not(is_mounted());
}

Test(mount, lets_go_of_its_callers_pipes)
{
    assert_prints(shell("unset XDG_RUNTIME_DIR; cordon mount ../view 2>&1 3>&1 | cat; "
                        "cordon umount ../view/"),
                  "");
}

Test(mount, may_lie_in_its_own_workspace)
{
    write_file("file", "");
    assert_ok(cordon("mount", "view"));
    assert_prints(shell("cd view/workspace; find . | sort"), ".\n./file\n./view\n");
    assert_ok(cordon("umount", "view"));
}

Test(mount, covers_no_files)
{
    write_file("view/workspace/mine", "mine\n");
    assert_fails(cordon("mount", "view"), 1, "not an empty directory");
    assert_file("view/workspace/mine", "mine\n");
    assert_fails(cordon("mount", "view/workspace/mine"), 1, "view/workspace/mine");
    cr_assert_not(is_mounted());
}

Test(mount, a_second_mount_leaves_the_first)
{
    write_file("file", "text\n");
    const char *view = mount_with("-q");
    assert_json_error(cordon("mount", "--json", view), 1, "already_mounted");
    assert_fails(cordon("umount", format("%s/workspace", view)), 1, "give the DIR");
    assert_file(format("%s/workspace/file", view), "text\n");
}

Test(mount, a_busy_mount_is_detached)
{
    const char *view = mount_with("-q");
    AUTO_CLOSE int fd =
        open(format("%s/workspace/file", view), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    assert_works(write(fd, "kept", 4));
    assert_ok(cordon("umount", view));
    assert_errno(write(fd, "late", 4), ENOTCONN);
    assert_file("file", "kept");
}

Test(mount, the_foreground_ends_on_a_signal_or_umount)
{
    const char *view = scratch("view");
    struct child child = start("cordon", "mount", "--foreground", view);
    await_output(child, "mounted under");
    assert_works(kill(child.pid, SIGINT));
    assert_ok(finish(child));
    cr_assert_not(is_mounted());

    child = start("nohup", "cordon", "mount", "--foreground", view);
    await_output(child, "mounted under");
    assert_works(kill(child.pid, SIGHUP));
    write_file(format("%s/workspace/file", view), "");
    assert_ok(cordon("umount", view));
    assert_ok(finish(child));
}

Test(mount, ends_when_unmounted_by_other_means)
{
    const char *view = mount_with("-q");
    pid_t supervisor = supervisor_of(view);
    assert_ok(host("fusermount3", "-u", format("%s/workspace", view)));
    assert_eventually(!is_running(supervisor));
}

/* The kernel refuses notices about a mount that has gone. */
Test(mount, host_edits_just_before_the_end_print_nothing)
{
    const char *view = scratch("view");
    assert_ok(shell("seq 2000 | xargs touch"));
    for (unsigned round = 0; round < rounds(10, 200); round++) {
        struct child child = start("cordon", "mount", "--foreground", view);
        await_output(child, "mounted under");
        assert_ok(shell("ls -l ../view/workspace >/dev/null; seq 2000 | xargs touch; "
                        "fusermount3 -uz ../view/workspace"));
        struct result result = finish(child);
        assert_ok(result);
        assert_lacks(result.err, "fuse:");
    }
}

Test(mount, umount_reports_a_dead_server)
{
    const char *view = mount_with("-q");
    pid_t supervisor = supervisor_of(view);
    assert_works(kill(server_of(supervisor), SIGKILL));
    assert_eventually(!is_running(supervisor));
    cr_assert_not(is_mounted());
    assert_json_error(cordon("umount", "--json", view), 1, "server_died");
    assert_json_error(cordon("umount", "--json", view), 1, "not_mounted");
}

Test(mount, umount_clears_up_after_a_killed_supervisor)
{
    const char *view = mount_with("-q");
    pid_t supervisor = supervisor_of(view);
    pid_t server = server_of(supervisor);
    assert_works(kill(supervisor, SIGKILL));
    assert_eventually(!is_running(server));
    assert_fails(cordon("mount", view), 1, "run 'cordon umount'");
    assert_ok(cordon("umount", view));
    cr_assert_not(is_mounted());
    assert_ok(cordon("mount", view));
}

Test(mount, fusermount_is_never_taken_from_the_path)
{
    write_file("bin/fusermount3", "#!/bin/sh\necho >\"${0%/*}/ran\"\n");
    assert_works(chmod("bin/fusermount3", 0755));
    assert_ok(shell("PATH=$PWD/bin:$PATH; cordon mount ../view; cordon umount ../view"));
    cr_assert_not(exists("bin/ran"));
}

Test(mount, the_sample_of_a_failure_opens)
{
    struct stat status;
    assert_works(stat(".", &status));
    const char *path = scratch("run/cordon/mounts/%jx-%jx.failure", (uintmax_t)status.st_dev,
                               (uintmax_t)status.st_ino);
    write_file(path, read_file(source_path("tests/cli/samples/mount-failure-1.json")));
    assert_json_error(cordon("umount", "--json", "."), 1, "undelivered");
    write_file(path, "{\"format\": 2}");
    assert_json_error(cordon("umount", "--json", "."), 1, "newer_format");
}
