#include "tests/constraints/mounted.h"

SUITE(mounted_links);

Test(mounted_links, contained_links_work)
{
    write_file("a/file", "text");
    assert_prints(checked("mkdir -p b/c; ln -s ../../a/file b/c/up; ln -s $PWD/a absolute\n"
                          "ln -s . self; ln -s missing dangling; is $ENOENT read dangling\n"
                          "cat b/c/up absolute/file self/self/a/file"),
                  "texttexttext");
}

Test(mounted_links, escaping_links_cannot_be_made)
{
    assert_ok(
        checked("mkdir d; ln -s . self\n"
                "for target in .. ../x / /etc/passwd /tmp self/.. d/../x $PWD/../x ${PWD}x \\\n"
                "  /usr/../etc /proc/self/root; do is $EACCES symlink $target l; done\n"
                "is $EACCES symlink ../.. d/l; is $EACCES symlink .. self/l",
                "--allow", "*"));
    cr_assert_not(exists("l") || exists("d/l"));
}

Test(mounted_links, link_roots_unless_strict)
{
    assert_ok(checked("ok symlink /bin/sh sh; ./sh -c true; ok symlink /dev/null null"));
    assert_ok(checked("is $EACCES symlink /bin/sh l; is $EACCES symlink /dev/null l\n"
                      "is $EACCES readlink sh; ok symlink null relative",
                      "--strict-links"));
    cr_assert_not(exists("l"));
}

Test(mounted_links, the_hosts_escaping_link_is_listed_and_deleted_only)
{
    write_file(scratch("outside/secret"), "secret");
    assert_works(symlink("../outside", "relative"));
    assert_works(symlink(scratch("outside"), "absolute"));
    assert_prints(checked("echo *; mkdir d; for l in relative absolute; do ok lstat $l\n"
                          "is $EACCES readlink $l; is $EACCES read $l/secret\n"
                          "is $EACCES create $l/new; is $EACCES rename $l d/l\n"
                          "is $EACCES link $l copy; ok unlink $l; done"),
                  "absolute relative\n");
    assert_file(scratch("outside/secret"), "secret");
    cr_assert_not(exists(scratch("outside/new")) || exists("relative"));
}

Test(mounted_links, no_move_makes_a_link_escape)
{
    assert_ok(checked("mkdir -p a/b/c x/y; touch f; ln -s ../../../f a/b/c/l\n"
                      "is $EACCES rename a/b/c/l a/l; is $EACCES link a/b/c/l l\n"
                      "is $EACCES rename a/b/c a/c; is $EACCES rename a/b b\n"
                      "is $EACCES exchange f a/b/c/l; is $EACCES exchange x a/b\n"
                      "ok read a/b/c/l; ok rename a/b/c x/y/c; ok read x/y/c/l\n"
                      "ok link x/y/c/l x/y/c/k; ok rename x a/x"));
    assert_prints(shell("find . -type l | sort"), "./a/x/y/c/k\n./a/x/y/c/l\n");
}

Test(mounted_links, trees_with_harmless_links_move_up)
{
    write_file("a/b/venv/lib/file", "text");
    assert_works(symlink("/home/someone/python", "a/b/venv/python"));
    assert_works(symlink("../lib/file", "a/b/venv/lib/link"));
    assert_prints(checked("ok rename a/b/venv venv; cat venv/lib/link"), "text");
}
