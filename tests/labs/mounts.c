/* The other mounts of a named sandbox: --in, and what stop, expiry and resume do with them. */
#include "tests/labs/support.h"

LAB_SUITE(mounts);

Test(mounts, an_unknown_mount_is_named)
{
    start_lab();
    assert_code(cordon("ls", "lab", "--in", "outputs", "--json"), 1, "no_such_mount");
    assert_ok(cordon("stop", "lab"));
    assert_code(cordon("ls", "lab", "--in", "outputs", "--json"), 1, "not_running");
}
