/* Each launch that cannot be made: one message with the cause and the fix, 125, and no command. */
#include "tests/launcher/fixtures.h"

#include <stdlib.h>
#include <string.h>

SUITE(bad_input);

static void assert_stopped_by(const char *setup, const char *cause, const char *fix)
{
    struct result result = host("unshare", "--map-root-user", "--mount", "sh", "-ec",
                                format("%s; exec cordon run touch started", setup));
    assert_fails(result, 125, cause);
    assert_contains(result.err, fix);
    cr_assert_eq(strchr(result.err, '\n')[1], '\0', "more than one line:\n%s", result.err);
    cr_assert_not(exists("started"));
}

Test(bad_input, no_dev_fuse)
{
    assert_stopped_by("touch ../null; mount --bind /dev/null ../null; mount -t tmpfs tmpfs /dev;"
                      "touch /dev/null; mount --bind ../null /dev/null",
                      "cannot open /dev/fuse: No such file", "modprobe fuse");
}

Test(bad_input, dev_fuse_is_not_open_to_the_user)
{
    assert_stopped_by("mount --bind /dev/fuse /dev/fuse; mount -o remount,bind,nodev /dev/fuse",
                      "cannot open /dev/fuse: Permission denied", "chmod 666");
}

/* These settings belong to the test's own user namespace. */
Test(bad_input, user_namespaces_are_turned_off)
{
    assert_stopped_by("echo 0 > /proc/sys/user/max_user_namespaces", "cannot make user namespaces",
                      "user.max_user_namespaces");
}

Test(bad_input, network_namespaces_are_turned_off)
{
    assert_stopped_by("echo 0 > /proc/sys/user/max_net_namespaces", "network namespace",
                      "user.max_net_namespaces");
}

Test(bad_input, proc_is_masked_as_in_a_container)
{
    assert_stopped_by("mount --bind /dev/null /proc/uptime", "/proc", "systempaths=unconfined");
}

Test(bad_input, cordon_does_not_nest)
{
    struct result result = inside("cordon run touch started", "--map",
                                  format("%s/../prefix", getenv("CORDON_TEST_PROGRAMS")));
    assert_fails(result, 125, "already in a sandbox");
    cr_assert_not(exists("started"));
}

Test(bad_input, no_such_workspace)
{
    assert_no_launch("missing", "-C", scratch("missing"));
}

Test(bad_input, the_root_directory_is_no_workspace)
{
    assert_no_launch("workspace", "-C", "/");
}

Test(bad_input, a_bad_variable)
{
    assert_no_launch("it is not set", "--env", "NOT_SET_ANYWHERE");
    assert_no_launch("is no name", "--env", "=value");
    assert_no_launch("is no name", "--env", "A B=value");
}

Test(bad_input, a_bad_home_name)
{
    assert_no_launch("--home takes a name", "--home", "../escape");
    assert_no_launch("--home takes a name", "--home", "..");
    assert_no_launch("up to 64", "--home", format("%065d", 0));
    assert_ok(cordon("run", "--home", format("%064d", 0), "true"));
}

Test(bad_input, too_few_descriptors_never_run_the_command_half_confined)
{
    for (int limit = 4; limit < 48; limit += 3) {
        struct result result = host("prlimit", format("--nofile=%d", limit), "cordon", "run",
                                    "grep", "Seccomp:", "/proc/self/status");
        if (result.status == 0)
            assert_prints(result, "Seccomp:\t2\n");
        else
            assert_fails(result, 125, "cordon: ");
    }
}
