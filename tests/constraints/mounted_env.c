#include "tests/constraints/mounted.h"

SUITE(mounted_env);

Test(mounted_env, the_hosts_files_are_denied)
{
    write_file(".env", "secret");
    write_file("app/.env.local", "secret");
    assert_ok(checked("for f in .env app/.env.local; do\n" EVERY_CHANGE_IS(
        "EACCES") "stands_in $f; is $EACCES rename $f $f.example\n"
                  "is $EACCES exchange other $f; ok stat $f\n"
                  "ln -sf other link; is $EACCES rename link $f; done"));
    assert_file(".env", "secret");
    assert_file("app/.env.local", "secret");
}

Test(mounted_env, their_neighbours_are_not)
{
    const char *const *names = ARGV(".env.example", ".environment", "node_modules/p/.env",
                                    "v/site-packages/p/.env.test", "app/.env/pyvenv.cfg");
    for (; *names; names++)
        write_file(*names, "text");
    assert_prints(
        checked("for f in $(find . -type f); do ok read $f; ok append $f x; rm $f; echo; done"),
        "\n\n\n\n\n");
}

Test(mounted_env, allow_lifts_the_rule_for_what_it_matches)
{
    write_file(".env", "secret");
    write_file("app/.env", "wanted");
    assert_prints(checked("stands_in .env; cat app/.env; ok append app/.env x\n"
                          "is $EACCES rename app other",
                          "--allow", "app/.env"),
                  "wanted");
}

Test(mounted_env, no_move_exempts_a_secret)
{
    write_file("app/.env", "secret");
    assert_ok(checked("is $EACCES rename app node_modules; mkdir site-packages\n"
                      "is $EACCES rename app site-packages/app; is $EACCES rename app open\n"
                      "ok rename app web; stands_in web/.env",
                      "--allow", "/open"));
    assert_file("web/.env", "secret");
}

/* Whether an unlistable directory folds case cannot be found out. */
Test(mounted_env, doubt_about_letter_case_exempts_nothing)
{
    write_file("d/app/.env", "secret");
    assert_ok(checked("ok rename d/app d/NODE_MODULES; chmod 311 d; mkdir e; rmdir e\n"
                      "stands_in d/NODE_MODULES/.env; is $EACCES unlink d/NODE_MODULES/.env\n"
                      "is $EACCES rename d/NODE_MODULES/.env out; chmod 755 d"));
    assert_file("d/NODE_MODULES/.env", "secret");
}

Test(mounted_env, the_sandbox_uses_its_own_freely)
{
    write_file(".env.example", "A=1\n");
    assert_prints(checked("cp .env.example .env; echo B=2 >>.env; sed -i s/1/3/ .env\n"
                          "chmod 600 .env; touch .env; cat .env\n"
                          "mv .env .env.local; ln .env.local .env; rm .env.local; cat .env\n"
                          "mkdir d; mv .env d; mv d e; echo C=4 >e/.env; cat e/.env\n"
                          "ok rename e/.env saved; ok rename saved .env; ok truncate .env 1\n"
                          "cat .env; rm .env; echo D=5 >.env"),
                  "A=3\nB=2\nA=3\nB=2\nC=4\nC");
    assert_file(".env", "D=5\n");
}

/* The pause lets the server close the file, so that it has to open it again. */
Test(mounted_env, its_own_stays_so_when_made_read_only_while_open)
{
    assert_prints(checked("exec 3>.env; chmod 400 .env; sleep 0.3; echo A=1 >&3; cat .env"),
                  "A=1\n");
}

Test(mounted_env, packages_that_the_sandbox_unpacked_move_freely)
{
    assert_prints(checked("mkdir p node_modules; echo A=1 >p/.env; ok rename p node_modules/p\n"
                          "ok rename node_modules old; cat old/p/.env; rm -r old"),
                  "A=1\n");
}

Test(mounted_env, a_file_that_could_not_replace_the_hosts_stays_readable_once_deleted)
{
    write_file(".env", "secret");
    assert_prints(checked("echo A=1 >new; is $EACCES rename new .env; echo B=2 >>new\n"
                          "exec 3<>new; rm new; cat <&3"),
                  "A=1\nB=2\n");
    assert_file(".env", "secret");
}

Test(mounted_env, its_own_stays_so_until_the_host_changes_it)
{
    assert_ok(checked("echo A=1 >.env"));
    assert_prints(checked("echo B=2 >>.env; mkdir d; mv .env d; cat d/.env"), "A=1\nB=2\n");
    assert_prints(checked("cat d/.env"), "A=1\nB=2\n");
    assert_ok(shell("echo C=secret >>d/.env"));
    assert_ok(checked("stands_in d/.env"));
}

/* gVisor goes on using the descriptors that it has, so there only what is read and left counts. */
Test(mounted_env, a_host_edit_makes_it_the_hosts)
{
    struct child child = until_host_turn(
        "for n in grown same replaced kept; do echo A=123456 >.env.$n; ok read .env.$n; done\n"
        "exec 3<.env.same; host_turn\n"
        "for f in .env.grown .env.same .env.replaced; do on_gvisor && { cat $f || :; probe append "
        "$f x || :; continue; }\n"
        "becomes $EACCES append $f; stands_in $f\n" EVERY_CHANGE_IS(
            "EACCES") "done; cat <&3 || true; ok read .env.kept");
    assert_ok(
        shell("echo B=secret >>.env.grown\n"
              "touch -r .env.same ../times; echo A=secret >.env.same; touch -r ../times .env.same\n"
              "echo A=secret >new; mv new .env.replaced"));
    struct result result = finish(child);
    assert_ok(result);
    assert_lacks(result.out, "secret");
    assert_file(".env.same", "A=secret\n");
    assert_file(".env.grown", "A=123456\nB=secret\n");
    assert_file(".env.replaced", "A=secret\n");
}

Test(mounted_env, one_that_the_host_makes_later_is_denied)
{
    struct child child = until_host_turn(
        "echo A=1 >.env; rm .env; is $ENOENT stat .env; host_turn; becomes 0 stat .env\n"
        "stands_in .env");
    write_file(".env", "secret");
    assert_ok(finish(child));
}

Test(mounted_env, no_second_name_outside_the_rule)
{
    write_file("hosts", "text");
    assert_ok(checked("echo x >.env; is $EACCES link .env spy\n"
                      "echo x >own; is $EACCES link own .env.a\n"
                      "ln own spy; is $EACCES rename own .env.a\n"
                      "is $EACCES rename hosts .env.a"));
    cr_assert_not(exists(".env.a"));
}

Test(mounted_env, a_users_rule_covers_its_own_too)
{
    assert_ok(checked("is $EACCES create .env; ok create .env.local", "--deny", ".env"));
    cr_assert_not(exists(".env"));
}
