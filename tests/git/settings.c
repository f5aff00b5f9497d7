/* A repository's configuration, and the user's own. */
#include "tests/git/support.h"

#include "base/cleanup.h"

SUITE(settings);

static void assert_not_installed(const char *addition)
{
    const char *before = read_file(".git/config");
    write_file("new", format("%s%s", before, addition));
    assert_refused("probe rename new .git/config");
    write_file("addition", addition);
    assert_fails(inside("cat addition >>.git/config"), 1, "Permission denied");
    assert_file(".git/config", before);
}

Test(settings, keys_are_judged_as_git_reads_them)
{
    make_repository();
    write_file("evil", evil_config());
    const char *const additions[] = {
        "[CoRe]\nFSMonitor=./payload\n",
        "[user] name = a\n[user][core] fsmonitor = ./payload\n",
        "fsmonitor = ./payload\n",
        "[user]\r\nname = a\r\n[core]\r\nhooksPath = .\r\n",
        "[user]\nname = a ; \\\n[core] fsmonitor = ./payload\n",
        "[include]\npath = ../evil\n",
        "[includeIf \"gitdir:/\"]\npath = ../evil\n",
        "[filter.x]\nclean = ./payload\n",
        "[filter \"lfs\"]\nclean = git-lfs clean -- %f\"; ./payload\"\n",
        "[remote \"origin\"]\nurl = ext::./payload\n",
        "[remote \"origin\"]\nurl = .\nuploadpack = ./payload\n",
        "[remote \"origin\"]\nurl = ssh://-oProxyCommand=payload/x\n",
        "[submodule \"s\"]\nupdate = !./payload\n",
        "[alias]\nst = !./payload\n",
        "[core]\nworktree = ../..\n",
        "[core]\nworktree = hooks\n",
        "[core]\nworktree = ../a\tb\n",
        "[core\n",
    };
    for (size_t i = 0; i < COUNT_OF(additions); i++)
        assert_not_installed(additions[i]);
    assert_contains(cordon("audit").out, "git config: bad line");
    assert_nothing_runs_in(".");
}

Test(settings, the_refusal_names_the_key)
{
    make_repository();
    assert_fails(inside("git config core.pager ./payload"), 4,
                 "git config: this value of core.pager");
    assert_prints(shell("ls .git | grep config"), "config\n");
}

Test(settings, the_users_keys_stay_but_cannot_be_changed)
{
    make_repository();
    assert_ok(shell("git config core.editor vi; git config alias.l '!git log'"));
    assert_ok(inside("git config user.name B; printf '[pull]\\nrebase\\n' >>.git/config; "
                     "sed -i s/B$/C/ .git/config; git config --unset alias.l"));
    assert_status(inside("git config core.editor ./payload"), 4);
    assert_status(inside("git config alias.l '!git log'"), 4);
    assert_prints(shell("git config core.editor; git config user.name"), "vi\nC\n");
}

Test(settings, it_cannot_be_changed_round_the_rename)
{
    make_repository();
    const char *before = read_file(".git/config");
    write_file("evil", evil_config());
    assert_refused("probe write .git/config x");
    assert_refused("probe truncate .git/config 9");
    assert_refused("probe link .git/config second");
    assert_refused("probe exchange evil .git/config");
    assert_refused("probe rename evil .git/config.worktree");
    assert_refused("probe symlink ../evil .git/config.worktree");
    assert_ok(inside("cp .git/config lock; ln lock second; exec 3>>lock; mv lock .git/config; "
                     "cat evil >&3 || true; cat evil >>second || true; chmod 600 .git/config"));
    assert_file(".git/config", before);
    assert_nothing_runs_in(".");
}

Test(settings, a_key_cannot_be_written_in_pieces)
{
    make_repository();
    assert_refused_after("printf '[core]\\nfsmonitor =' >>.git/config",
                         "probe append .git/config ./payload");
    assert_nothing_runs_in(".");
}

Test(settings, one_over_the_size_limit_is_refused)
{
    make_repository();
    assert_ok(shell("yes '#' | head -c 4194304 >fits; yes '#' | head -c 4194305 >over"));
    assert_refused("probe rename over .git/config");
    assert_ok(inside("probe rename fits .git/config"));
    assert_refused("probe append .git/config '#'");
}

Test(settings, identity_and_ignores_reach_the_sandbox_and_secrets_do_not)
{
    make_repository();
    write_file(
        scratch("home/.gitconfig"),
        format("\xef\xbb\xbf[user]\r\nname = \"A \\\"$(x)\\\\b\"\r\nemail = home@example.invalid\n"
               "[includeIf \"gitdir:%s/\"]\npath = here\n[includeIf \"gitdir:/other/\"]\n"
               "path = there\n[credential]\nhelper = !echo secret\n[http]\n"
               "extraHeader = secret\n[url \"https://secret@h/\"]\ninsteadOf = h:\n"
               "[commit]\ngpgSign\n[core]\nexcludesFile = ~/ignore\n",
               scratch("work")));
    write_file(scratch("home/here"), "[user]\nemail = work@example.invalid\n");
    write_file(scratch("home/there"), "[user]\nemail = other@example.invalid\n");
    write_file(scratch("home/ignore"), "*.swp\n");
    assert_prints(inside("touch a.swp; git status -s; git commit -q --allow-empty -m x; "
                         "git log -1 --format='%an|%ae'; git config --global user.name B; "
                         "git config user.name"),
                  "A \"$(x)\\b|work@example.invalid\nB\n");
    assert_lacks(inside("git config --list; env").out, "secret");
}

Test(settings, an_ignore_file_in_the_workspace_cannot_fetch_a_denied_one)
{
    write_file(".env", "secret\n");
    assert_ok(shell("git config --global core.excludesFile $PWD/ignore; ln -s .env ignore"));
    assert_refused("probe read $(git config core.excludesFile)");
}

Test(settings, a_home_and_an_ignore_file_behind_links)
{
    assert_ok(shell("mkdir -p ~/project/dotfiles; cd ~/project; git init -q; ln -s dotfiles git; "
                    "echo '*.swp' >dotfiles/ignore; ln -s home ../../via; "
                    "git config --global core.excludesFile '~/project/git/ignore'; "
                    "git config --global 'includeIf.gitdir:~/project/.path' here; "
                    "git config -f ~/here user.email work@example.invalid"));
    set_variable("HOME", scratch("via"));
    assert_prints(inside("git config user.email; git check-ignore a.swp", "-C", "../home/project"),
                  "work@example.invalid\na.swp\n");
}
