/* cordon verify */
#include "tests/bundles/archives.h"

SUITE(verify);

static void make_extracted_tree(void)
{
    assert_ok(shell("mkdir -p t/d x; cd t; echo 1 | tee d/a b c .env; ln -s b l; ln -s b m\n"
                    "cordon pack . ../a.tar; tar xf ../a.tar -C ../x"));
}

Test(verify, names_each_difference)
{
    make_extracted_tree();
    assert_ok(
        shell("cd x; rm d/a m c; echo 2 > b; ln -sf d l; ln -s ../t/c c; echo 1 | tee d/new .env\n"
              "mkfifo p; tar cf ../changed.tar ."));
    struct result result = cordon("verify", "x");
    assert_fails(result, 1, "2 missing, 3 changed, 3 extra");
    cr_assert_str_eq(result.out, "missing: d/a\nmissing: m\nchanged: b\nchanged: c\nchanged: l\n"
                                 "extra: .env\nextra: d/new\nextra: p\n");
    result = cordon("verify", "--json", "changed.tar");
    assert_status(result, 1);
    assert_contains(result.out, "\"ok\": false");
    assert_contains(result.out, "\"changed\": [\"b\", \"l\"]");
    assert_contains(result.out, "\"d/new\"");
}

Test(verify, reads_the_archive_and_not_the_cache)
{
    write_file("t/f", "payload");
    assert_ok(cordon("pack", "t", "a.tar"));
    assert_ok(in_bundle("a.tar", "true"));
    assert_ok(shell("sed -i s/payload/altered/ " CACHE "/*"));
    assert_ok(cordon("verify", "a.tar"));
    corrupt("a.tar", "payload");
    assert_fails(cordon("verify", "a.tar"), 1, "1 changed");
}

Test(verify, an_unsafe_or_repeated_member_is_found)
{
    make_extracted_tree();
    archive_of("more.tar", {"../evil", "1"}, {"b", "2\n"});
    assert_ok(shell("tar -A -P -f a.tar more.tar"));
    struct result result = cordon("verify", "a.tar");
    assert_status(result, 1);
    cr_assert_str_eq(result.out, "changed: b\nextra: ../evil\n");
}

Test(verify, a_manifest_as_an_editor_saves_it)
{
    make_extracted_tree();
    assert_ok(shell("sed -i -E '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/; s/[0-9a-f]{64}/\\U&/' x/*.json"));
    assert_ok(cordon("verify", "x"));
}

Test(verify, a_missing_or_damaged_manifest)
{
    archive_of("a.zip", {"f", "1"});
    assert_fails(cordon("verify", "a.zip"), 1, "no cordon-manifest.json");
    assert_fails(cordon("verify", "."), 1, "no cordon-manifest.json");
    assert_fails(cordon("verify", "absent"), 1, "No such file");
    const char *twice =
        "{\"format\": 1, \"files\": [], \"links\": [{\"path\": \"l\", \"target\": \"a\"}, "
        "{\"path\": \"l\", \"target\": \"b\"}]}";
    const char *const *texts =
        ARGV("", "[]", "{\"format\": 1}", "{\"format\": 1, \"files\": [{\"path\": \"f\"}]}", twice);
    for (; *texts; texts++) {
        write_file("d/cordon-manifest.json", *texts);
        assert_fails(cordon("verify", "d"), 1, "is damaged");
    }
}

Test(verify, manifest_size_limit)
{
    assert_ok(shell("truncate -s 1073741825 cordon-manifest.json"));
    assert_fails(cordon("verify", "."), 3, "larger than 1");
}

Test(verify, a_manifest_cannot_make_it_read_outside)
{
    write_file("outside", "");
    write_file("d/cordon-manifest.json",
               "{\"format\": 1, \"files\": [{\"path\": \"../outside\", \"size\": 0, \"sha256\": "
               "\"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855\"}]}");
    struct result result = cordon("verify", "d");
    assert_status(result, 1);
    cr_assert_str_eq(result.out, "missing: ../outside\n");
}
