/* --outputs */
#include "tests/bundles/archives.h"

#include <signal.h>

SUITE(outputs);

#define HELLO_SHA256 "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"
#define in_outputs(destination, script, ...)                                                       \
    inside(format("cd $CORDON_OUTPUTS; %s", script), "--outputs", destination, ##__VA_ARGS__)

static const char *manifest_of(const char *archive)
{
    return host("bsdtar", "xOf", archive, "cordon-manifest.json").out;
}

Test(outputs, to_a_directory_with_its_manifest)
{
    assert_ok(in_outputs("new/out", "mkdir a; echo hello > a/b.txt; ln -s a/b.txt l; mkfifo p\n"
                                    "python3 -Sc 'import _socket as s; s.socket(1).bind(\"s\")'"));
    assert_file("new/out/a/b.txt", "hello\n");
    assert_file("new/out/cordon-manifest.json",
                "{\"format\": 1, \"run\": {\"exit_code\": 0, \"timed_out\": false},\n"
                " \"files\": [\n"
                "  {\"path\": \"a/b.txt\", \"size\": 6, \"sha256\": \"" HELLO_SHA256 "\"}],\n"
                " \"links\": [\n  {\"path\": \"l\", \"target\": \"a/b.txt\"}],\n"
                " \"skipped\": [\n  {\"path\": \"p\", \"reason\": \"fifo\"},\n"
                "  {\"path\": \"s\", \"reason\": \"socket\"}]}\n");
    assert_ok(cordon("verify", "new/out"));
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(outputs, to_archives_that_ordinary_tools_open)
{
    for (const char *const *name = ARGV("o.tar", "o.tar.gz", "o.tar.zst", "o.tar.xz", "O.ZIP");
         *name; name++) {
        assert_ok(
            in_outputs(*name, "mkdir -p d/empty; echo hello > d/é; chmod +x d/é; echo 1 > .env"));
        assert_ok(cordon("verify", *name));
        assert_prints(shell(format("rm -rf x; mkdir x; cd x; %s ../%s; test -x d/é; cat d/é; %s",
                                   **name == 'O' ? "unzip -q" : "tar xf", *name, LIST)),
                      "hello\n.env\ncordon-manifest.json\nd\nd/empty\nd/é\n");
        assert_ok(cordon("verify", "x"));
    }
    assert_prints(shell("tar tf o.tar"), ".env\nd/\nd/empty/\nd/é\ncordon-manifest.json\n");
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(outputs, are_delivered_when_the_command_fails)
{
    assert_status(in_outputs("o.zip", "echo hello > f; exit 7"), 7);
    assert_contains(manifest_of("o.zip"), "\"exit_code\": 7, \"timed_out\": false");
    assert_contains(manifest_of("o.zip"), HELLO_SHA256);
}

Test(outputs, are_delivered_after_a_timeout)
{
    assert_status(in_outputs("o.zip", "sleep 100", "--timeout", "300ms"), 124);
    assert_contains(manifest_of("o.zip"), "\"exit_code\": 124, \"timed_out\": true");
}

Test(outputs, are_delivered_after_an_interrupt_with_a_file_open)
{
    struct child run =
        start_inside("exec 3> /cordon/outputs/f; echo hello >&3; echo ready; exec sleep 100",
                     "--outputs", "o.tar");
    await_output(run, "ready");
    cr_assert_not(exists("o.tar"));
    assert_works(kill(run.pid, SIGINT));
    assert_status(finish(run), 130);
    assert_contains(manifest_of("o.tar"), "\"exit_code\": 130");
    assert_contains(manifest_of("o.tar"), HELLO_SHA256);
}

Test(outputs, under_cordon_mount)
{
    const char *root = mount_with("--outputs", "o.tar", "--state", "s=s.tar");
    write_file(format("%s/outputs/f", root), "hello\n");
    write_file(format("%s/state/s/f", root), "hello\n");
    assert_ok(cordon("umount", root));
    assert_contains(manifest_of("o.tar"), "\"run\": null");
    assert_contains(manifest_of("o.tar"), HELLO_SHA256);
    assert_contains(manifest_of("s.tar"), HELLO_SHA256);
}

Test(outputs, what_the_sandbox_made_unreadable_arrives)
{
    for (const char *const *name = ARGV("out", "o.tar"); *name; name++) {
        assert_ok(in_outputs(*name, "mkdir d; echo hello > d/f; chmod 0 d/f d ."));
        assert_prints(cordon("verify", *name), format("%s matches its manifest (1 file)\n", *name));
    }
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(outputs, the_sandbox_cannot_write_the_manifest_or_the_destination)
{
    const char *root = mount_with("--outputs", "out", "--state", "s=s.tar");
    const char *manifest = format("%s/outputs/cordon-manifest.json", root);
    const char *forged = format("%s/outputs/forged", root);
    write_file(forged, "{}");
    assert_errno(rename(forged, manifest), EACCES);
    assert_errno(mkdir(manifest, 0700), EACCES);
    assert_errno(symlink("/usr/bin/env", format("%s/outputs/l", root)), EACCES);
    assert_errno(unlink(format("%s/workspace/out/forged", root)), EACCES);
    assert_errno(mkdir(format("%s/workspace/s.tar", root), 0700), EACCES);
    cr_assert_not(exists("out/cordon-manifest.json"));
}

Test(outputs, earlier_outputs_stop_the_launch)
{
    for (const char *const *name = ARGV("out", "o.zip"); *name; name++) {
        assert_ok(in_outputs(*name, "echo 1 > old"));
        assert_fails(inside("touch ran", "--outputs", *name), 125, "--overwrite");
        assert_ok(cordon("verify", *name));
        assert_ok(in_outputs(*name, "test ! -e cordon-manifest.json; echo 2 > new", "--overwrite"));
        assert_ok(cordon("verify", *name));
    }
    cr_assert_not(exists("ran"));
    assert_file("out/old", "1\n");
    assert_prints(shell("bsdtar tf o.zip"), "new\ncordon-manifest.json\n");
}

Test(outputs, placeholders_are_no_earlier_outputs)
{
    write_file("out/.gitkeep", "");
    write_file("o.zip", "");
    assert_ok(in_outputs("out", "true"));
    assert_ok(in_outputs("o.zip", "true"));
    assert_ok(cordon("verify", "o.zip"));
}

Test(outputs, the_hosts_secrets_in_a_destination_stay_out_of_reach)
{
    write_file("out/.env", "hello\n");
    assert_fails(in_outputs("out", "true"), 125, "already holds files");
    assert_fails(in_outputs("out", "cat .env", "--overwrite"), 1, "Permission denied");
    assert_lacks(read_file("out/cordon-manifest.json"), HELLO_SHA256);
    assert_ok(cordon("verify", "out"));
}

Test(outputs, a_bad_destination_stops_the_launch)
{
    assert_ok(shell("mkdir locked directory.zip; chmod 555 locked; touch file; echo 1 > ro.tar; "
                    "chmod 444 ro.tar"));
    const char *const cases[][2] = {
        {"locked", "Permission denied"},     {"locked/o.zip", "Permission denied"},
        {"locked/sub", "Permission denied"}, {"ro.tar", "Permission denied"},
        {"file", "Not a directory"},         {"directory.zip", "not a regular file"},
        {"o.7z", ".tar.zst, .tar.gz"},       {".", "holds the workspace"},
        {"gs://bucket/prefix/", "s3://"},
    };
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
        assert_fails(inside("touch ran", "--outputs", cases[i][0], "--overwrite"), 125,
                     cases[i][1]);
    cr_assert_not(exists("ran"));
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(outputs, a_planted_link_is_not_followed)
{
    assert_ok(shell("git init -q"));
    assert_ok(inside("ln -s .git/hooks out; ln -s .git/hooks/pre-commit s.tar"));
    assert_fails(in_outputs("out", "echo evil > pre-commit", "--overwrite"), 125,
                 "a sandbox could have left");
    assert_fails(inside("true", "--state", "s=s.tar"), 125, "a sandbox could have left");
    assert_fails(cordon("pack", ".", "s.tar"), 3, "a sandbox could have left");
    cr_assert_not(exists(".git/hooks/pre-commit"));

    assert_ok(shell("mkdir ../real; ln -s real ../mine"));
    assert_ok(in_outputs("../mine", "echo 1 > f"));
    assert_file("../real/f", "1\n");
}

Test(outputs, a_failed_launch_leaves_nothing)
{
    assert_fails(inside("true", "--state", "s=s.tar", "--outputs", "o.7z"), 125, "o.7z");
    cr_assert_not(exists("s.tar"));
    cr_assert_eq(count_in(DELIVERIES), 0);
}

Test(outputs, two_live_runs_cannot_share_a_destination)
{
    struct child first = start_inside("echo ready; cat", "--outputs", "out");
    await_output(first, "ready");
    assert_fails(in_outputs("out", "true", "--overwrite"), 125, "another sandbox");
    assert_ok(finish(first));
    assert_ok(cordon("verify", "out"));
}

Test(outputs, a_huge_hole_does_not_hold_up_the_end)
{
    for (const char *const *name = ARGV("out", "o.tar.zst"); *name; name++)
        assert_fails(in_outputs(*name, "truncate -s 33G f"), 125, "--max-bundle-size");
}

Test(outputs, a_resumed_sandbox_carries_on)
{
    for (const char *const *name = ARGV("out", "o.zip"); *name; name++) {
        assert_ok(cordon("start", "lab", "--ttl", "2m", "--outputs", *name));
        assert_ok(cordon("exec", "lab", "sh", "-c", "echo 1 > /cordon/outputs/first"));
        assert_ok(cordon("stop", "lab"));
        assert_ok(cordon("start", "lab"));
        assert_ok(cordon("exec", "lab", "cp", "/cordon/outputs/first", "/cordon/outputs/second"));
        assert_ok(cordon("stop", "lab"));
        assert_ok(cordon("destroy", "lab"));
        assert_prints(cordon("verify", *name),
                      format("%s matches its manifest (2 files)\n", *name));
    }
}

Test(outputs, a_rule_may_spell_out_a_directory_that_is_yet_to_be_made)
{
    assert_status(inside("cd /cordon/outputs; probe create other; probe create report", "--outputs",
                         scratch("new"), "--deny-write", scratch("new/report")),
                  EACCES);
    assert_prints(host("ls", scratch("new")), "cordon-manifest.json\nother\n");
}

Test(outputs, the_staging_directory_may_be_a_link)
{
    assert_ok(
        shell("mkdir -p -m 700 ../disk ~/.local/state/cordon; ln -s $PWD/../disk " DELIVERIES));
    assert_ok(inside("touch /cordon/outputs/f", "--outputs", "o.tar"));
    assert_ok(cordon("verify", "o.tar"));
}
