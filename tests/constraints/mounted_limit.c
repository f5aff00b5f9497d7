#include "tests/constraints/mounted.h"

SUITE(mounted_limit);

#define FILL "fill() { dd if=/dev/zero of=$1 bs=1024 count=$2 2>/dev/null; }\n"
#define limited(script) checked(FILL script, "--write-limit", "64K")

Test(mounted_limit, the_last_byte_fits_and_the_next_does_not)
{
    struct result result = limited("fill a 60; fill b 4; is $EDQUOT append a x\n"
                                   "is $EDQUOT write c x; is $EDQUOT truncate b 4097");
    assert_ok(result);
    assert_contains(result.err, "--write-limit");
    assert_prints(host("stat", "-c", "%s", "a", "b", "c"), "61440\n4096\n0\n");
}

Test(mounted_limit, work_that_adds_nothing_goes_on)
{
    write_file("hosts", "12345");
    assert_ok(limited("fill a 64; fill a 64; dd if=/dev/zero of=a bs=1024 count=64 conv=notrunc\n"
                      "ok write hosts abcde; mkdir d; mv a d; ln d/a b; ok read b"));
    assert_file("hosts", "abcde");
}

Test(mounted_limit, deleting_and_shrinking_give_room_back)
{
    assert_ok(limited("for round in 1 2 3 4 5 6 7 8; do fill a 64; rm a; done\n"
                      "fill a 64; ok truncate a 1024; fill b 63; mv a b; fill c 63\n"
                      "is $EDQUOT append c x"));
}

Test(mounted_limit, room_that_is_still_in_use_counts)
{
    write_file("hosts", "12345");
    assert_ok(limited("fill a 64; rm hosts; is $EDQUOT write c x\n"
                      "ln a b; rm a; is $EDQUOT write c x\n"
                      "exec 3>>b; rm b; is $EDQUOT write c x; echo x >&3 && exit 1\n"
                      "exec 3>&-; on_gvisor || becomes 0 write c x"));
}

Test(mounted_limit, holes_and_link_targets_count)
{
    assert_ok(limited("touch a; is $EDQUOT truncate a 1000000000000; ok truncate a 65530\n"
                      "is $EDQUOT symlink 1234567 long; ok symlink 123456 l\n"
                      "is $EDQUOT append a x; rm l; on_gvisor || ok append a 123456"));
    cr_assert_not(exists("long"));
}
