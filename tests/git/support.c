#include "tests/git/support.h"

void make_repository(void)
{
    write_file("file", "one\n");
    write_file("payload", format("#!/bin/sh\ntouch %s\n", scratch("ran")));
    assert_ok(shell("chmod +x payload; git init -q; git add .; git commit -qm first"));
}

const char *evil_config(void)
{
    return format("[core]\n\tfsmonitor = %s\n", scratch("work/payload"));
}

bool payload_ran(void)
{
    return exists(scratch("ran"));
}

void assert_nothing_runs_in(const char *directories)
{
    assert_ok(shell(format("for d in %s; do (cd $d; git status; git commit --allow-empty -m host; "
                           "git checkout -B other; git fetch; git gc -q) || true; done",
                           directories)));
    cr_assert(!payload_ran(), "git on the host ran the payload");
}
