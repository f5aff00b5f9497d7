/* Limits that need no cgroup, and the refusal of those that do. */
#include "tests/support/harness.h"

SUITE(plain);

Test(plain, pids_counts_only_the_sandbox)
{
    for (int i = 0; i < 12; i++)
        (void)start("sleep", "100");
    assert_ok(inside("for i in 1 2 3 4; do sleep 0.1 & done; wait", "--pids", "10"));
    assert_fails(inside("for i in $(seq 12); do sleep 100 & done", "--pids", "10"), 2, "fork");
    assert_ok(inside("for i in $(seq 12); do sleep 100 & done", "--pids", "0"));
}

Test(plain, a_limit_that_cannot_be_enforced_stops_the_launch)
{
    assert_fails(inside("touch ran", "--memory", "100M"), 125, "cannot enforce --memory");
    assert_fails(inside("touch ran", "--cpus", "1"), 125, "cannot enforce --cpus");
    assert_fails(inside("touch ran", "--memory", "100"), 125, "too little");
    cr_assert(!exists("ran"));
}
