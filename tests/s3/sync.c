/* cordon sync. */
#include "tests/s3/support.h"

SUITE(sync);

Test(sync, uploads_what_changed_and_no_secret)
{
    start_minio();
    assert_ok(shell("mkdir -p s/d; echo 1 >s/a; echo 2 >'s/d/b +'; echo x >s/.env; mkfifo s/p; "
                    "ln -s /etc/passwd s/l; head -c 20000000 /dev/urandom >s/big"));
    struct result first = cordon("sync", "s", "s3://bucket/p", "--json");
    assert_contains(first.out, "\"uploaded\": 3");
    assert_contains(first.out, "deny .env");
    cr_assert_str_eq(bucket_keys(), "p/a\np/big\np/d/b +\n");
    assert_ok(shell("touch -r s/a stamp; echo 9 >s/a; touch -r stamp s/a; touch s/big"));
    assert_contains(cordon("sync", "s", "s3://bucket/p/", "--json").out,
                    "\"uploaded\": 1, \"uploaded_bytes\": 2, \"unchanged\": 2");
    assert_object("p/a", "9\n");
}

Test(sync, bad_input_uploads_nothing)
{
    struct child server = start_faulty();
    write_file("s/a", "");
    write_file("s/\xff", "");
    assert_fails(cordon("sync", "s", "s3://bucket/p/"), 3, "UTF-8");
    assert_fails(cordon("sync", "s", "bucket/p/"), 2, "S3 URL");
    assert_fails(cordon("sync", "missing", "s3://bucket/p/"), 1, "missing");
    cr_assert_eq(count_requests(server, "PUT"), 0);
}

Test(sync, its_recovery_follows_no_link_that_has_appeared_since)
{
    start_faulty();
    write_file("s/key", "harmless");
    write_file("vault/key", "secret");
    set_faults("403 1-999 PUT /bucket/p/key");
    assert_fails(cordon("sync", "s", "s3://bucket/p/"), 1, "cordon recover");
    set_faults("");
    assert_ok(shell("rm -r s; ln -s vault s"));
    assert_fails(cordon("recover"), 1, "has become a link");
    cr_assert_not(exists(object_file("p%2Fkey")));
}
