/* A server that fails. */
#include "tests/s3/support.h"

SUITE(faults);

static struct child start_with_object(void)
{
    struct child server = start_faulty();
    assert_ok(shell("head -c 3000000 /dev/urandom >a; cp a ../server/objects/p%2Fa"));
    set_variable("CORDON_S3_TIMEOUT", "2s");
    set_variable("AWS_MAX_ATTEMPTS", "4");
    return server;
}

static const char COMPARE[] = "cmp a $CORDON_WORKSPACE/a";

Test(faults, passing_ones_are_retried)
{
    struct child server = start_with_object();
    const char *const faults[] = {"503 1-2 GET /bucket/p/a",
                                  "cut 1-2 GET /bucket/p/a",
                                  "stall 1-1 GET /bucket/p/a",
                                  "drop 1-2 GET",
                                  "cut 2-2 list-type",
                                  "moved 1-999 .",
                                  "skewed 1-999 ."};
    for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++) {
        set_faults(faults[i]);
        assert_ok(reading(COMPARE));
    }
    cr_assert_eq(count_requests(server, "hanging"), 1);
}

Test(faults, a_read_that_cannot_complete_is_eio)
{
    struct child server = start_with_object();
    set_faults("503 1-999 GET /bucket/p/a");
    assert_fails(reading("probe read a"), EIO, "SlowDown");
    cr_assert_leq(count_requests(server, "GET /bucket/p/a"), 16);
}

Test(faults, an_object_replaced_in_mid_read_is_never_mixed)
{
    start_faulty();
    const char *const faults[] = {"replace 2-2 GET /bucket/p/a",
                                  "replace 2-2  ?GET /bucket/p/a\ncareless 1-999 GET"};
    for (size_t i = 0; i < 2; i++) {
        assert_ok(shell("head -c 30000000 /dev/zero >../server/objects/p%2Fa"));
        set_faults(faults[i]);
        assert_fails(reading("cat a >$CORDON_WORKSPACE/got"), 1, "Input/output error");
        assert_prints(shell("tr -d '\\0' <got"), "");
    }
}

Test(faults, short_and_empty_pages_list_everything)
{
    start_faulty();
    assert_ok(shell("cd ../server/objects; touch p%2Fa p%2Fb%2Fc p%2Fd p%2Fe"));
    set_faults("short 1-999 list-type");
    assert_prints(reading("cat b/c; find . -type f | sort"), "./a\n./b/c\n./d\n./e\n");
}

Test(faults, a_bad_listing_is_an_error)
{
    start_with_object();
    set_faults("garbage 1-999 list-type");
    assert_fails(reading("true"), 125, "malformed");
    set_faults("huge 1-999 list-type");
    assert_fails(reading("true"), 125, "larger than 8");
    set_faults("deep 1-999 list-type");
    assert_fails(reading("true"), 125, "the server's reply");
    set_faults("garbage 2-999 list-type");
    assert_fails(reading("ls"), 2, "Input/output error");
}

Test(faults, an_error_inside_a_200_is_no_success)
{
    start_with_object();
    set_faults("error200 1-1 PUT /bucket/p/b\nerror200 1-1 POST /bucket/p/big.uploadId");
    assert_ok(writing("mv a b; head -c 20000000 /dev/zero >big"));
    assert_ok(shell("cd ../server/objects; cmp p%2Fb $OLDPWD/a; test ! -e p%2Fa; "
                    "test $(stat -c %s p%2Fbig) = 20000000"));
    set_faults("error200 1-999 PUT /bucket/p/c");
    assert_status(writing("probe rename b c"), EIO);
    assert_ok(host("cmp", "a", object_file("p%2Fb")));
}

Test(faults, a_lost_answer_is_no_conflict)
{
    start_with_object();
    set_faults("drop 1-1 PUT /bucket/p/new\ndrop 1-1 POST /bucket/p/big.uploadId\ndrop 1-1 DELETE "
               "/bucket/p/a");
    assert_ok(writing("echo one >new; head -c 20000000 /dev/zero >big; rm a"));
    assert_prints(shell("ls ../server/objects"), "p%2Fbig\np%2Fnew\n");
}

/* The server ignores conditions, and another writer comes between two attempts. */
Test(faults, a_retry_spares_what_another_writer_stored_meanwhile)
{
    start_faulty();
    assert_ok(shell("cd ../server/objects; echo old | tee p%2Fa p%2Fb p%2Fd"));
    set_faults("overtaken 1-1 PUT /bucket/p/c$\novertaken 1-1 DELETE /bucket/p/a$\n"
               "careless 1-999 .");
    assert_prints(writing("mv -n b c 2>&-; cat b"), "old\n");
    assert_file(object_file("p%2Fc"), "theirs");
    assert_fails(writing("rm a"), 125, "another writer has changed s3://bucket/p/a");
    assert_file(object_file("p%2Fa"), "theirs");
    set_faults("overtaken 1-1 PUT /bucket/p/d$\ngoogle 1-999 .");
    assert_fails(writing("echo ours >d"), 125, "another writer has changed s3://bucket/p/d");
    assert_file(object_file("p%2Fd"), "theirs");
}

Test(faults, a_write_that_looks_first_is_retried_as_often_as_any)
{
    struct child server = start_with_object();
    set_faults("503 1-3 DELETE /bucket/p/a$\ndrop 1-1 PUT /bucket/p/new$\ngoogle 1-999 .");
    assert_ok(writing("rm a; echo one >new"));
    assert_prints(shell("ls ../server/objects"), "p%2Fnew\n");
    cr_assert_eq(count_requests(server, "DELETE /bucket/p/a "), 4);
    set_faults("503 1-999 PUT /bucket/p/moved");
    assert_status(writing("probe rename new moved"), EIO);
    cr_assert_eq(count_requests(server, "PUT /bucket/p/moved "), 4);
}

Test(faults, credentials_that_cannot_write_stop_the_launch)
{
    start_with_object();
    set_faults("403 1-999 ^(PUT|POST)");
    assert_ok(reading("true"));
    assert_fails(writing("true"), 125, "AccessDenied");
    assert_fails(inside("true", "--outputs", "s3://bucket/out/"), 125, "AccessDenied");
}

Test(faults, a_refused_part_is_no_success)
{
    start_faulty();
    set_faults("412 1-999 partNumber");
    assert_fails(writing("head -c 9000000 /dev/zero >big"), 125, "cordon recover");
    set_faults("");
    assert_ok(cordon("recover"));
    assert_prints(host("stat", "-c", "%s", object_file("p%2Fbig")), "9000000\n");
}

Test(faults, a_deletion_that_failed_fails_each_fsync)
{
    start_with_object();
    set_faults("403 1-999 DELETE /bucket/p/a");
    struct result result = writing("rm a; sync . || echo $?; sync . || echo $?");
    assert_fails(result, 125, "AccessDenied");
    cr_assert_str_eq(result.out, "1\n1\n");
    cr_assert(exists(object_file("p%2Fa")));
}

Test(faults, a_file_on_the_disk_opens_as_an_outage_begins)
{
    start_with_object();
    struct child child = in_mount("--s3-rw", "echo 1 >log; sync log; echo ready; read -r _; "
                                             "echo 2 >>log; echo written; read -r _");
    await_output(child, "ready");
    set_faults("503 1-999 .");
    proceed(child);
    await_output(child, "written");
    set_faults("");
    proceed(child);
    assert_ok(finish(child));
    assert_file(object_file("p%2Flog"), "1\n2\n");
}

Test(faults, a_directory_marker_with_bytes_is_never_deleted)
{
    start_faulty();
    write_file(object_file("p%2Fd%2F"), "bytes");
    assert_status(writing("probe rmdir d"), ENOTEMPTY);
    assert_status(writing("probe rename d e"), EXDEV);
    assert_file(object_file("p%2Fd%2F"), "bytes");
}

Test(faults, a_full_disk_loses_nothing_that_was_acknowledged)
{
    start_faulty();
    write_file("fill", "cd /cordon/s3/m; i=0; exec 3>log; "
                       "while printf '%04095d\\n' $i >&3; do i=$((i + 1)); done; echo $i");
    struct result result =
        host("unshare", "-rm", "sh", "-ec",
             "mkdir ../small; mount -t tmpfs -o size=1m,mode=700 tmpfs "
             "../small; export XDG_STATE_HOME=$(realpath ../small); "
             "cordon run --s3-rw m=s3://bucket/p bash <fill || [ $? = 125 ]; "
             "mount --options-mode ignore -o remount,size=9m ../small; cordon recover");
    assert_fails(result, 0, "No space left on device");
    assert_prints(host("grep", "-c", "", object_file("p%2Flog")), result.out);
}
