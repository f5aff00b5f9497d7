/* Two programs work in one directory at once, and every write that either was told of is there.
 * side.py is each of them. These also run under the container engines. */
#include "tests/fs/support.h"

SUITE(sides);

/* Runs the work between the host and a sandbox, then between two sandboxes. `list` prints the
 * writes that are there. */
static void check_sides(const char *setup, const char *work, unsigned count, const char *list)
{
    for (int sandboxes = 1; sandboxes <= 2; sandboxes++) {
        const char *directory = scratch("work/%s.%d", work, sandboxes);
        assert_ok(shell(format("mkdir %s; cd %s; %s", directory, directory, setup)));
        assert_works(chdir(directory));
        const char *first = format("side.py %s a %u", work, count * rounds(1, 20));
        struct child a = sandboxes == 2 ? start_with_tools(first, "-q") : start("sh", "-ec", first);
        struct child b =
            start_with_tools(format("side.py %s b %u", work, count * rounds(1, 20)), "-q");
        struct result results[] = {finish(a), finish(b)};
        for (size_t i = 0; i < 2; i++)
            cr_assert_eq(results[i].status, 0, "side %zu of %s: %s", i, directory, results[i].err);
        cr_assert(results[0].out_size + results[1].out_size > 0, "nothing was written");
        write_file("../told", format("%s%s", results[0].out, results[1].out));
        assert_prints(shell(format("(%s) | sort >../there; sort ../told | diff - ../there", list)),
                      "");
    }
}

#define REPOSITORY "git init -qb main; git config gc.auto 0; git commit -q --allow-empty -m first"
#define COMMITS                                                                                    \
    "git fsck --no-dangling 2>&1; find .git -name '*.lock'; git log --format=%an main | sed '$d'"

Test(sides, git_commits)
{
    check_sides(REPOSITORY, "commit", 25, COMMITS);
}

Test(sides, git_ref_updates)
{
    check_sides(REPOSITORY, "update-ref", 25, COMMITS);
}

Test(sides, git_gc_and_pack_refs)
{
    check_sides(REPOSITORY, "pack", 25, COMMITS);
}

#define SQL(text) "/usr/bin/python3 -c \"import sqlite3; db = sqlite3.connect('db'); " text "\""

static void check_sqlite(const char *mode)
{
    /* Under gVisor a sandbox keeps the database, and each of the other side's tries times out. */
    check_sides(
        format(SQL("db.executescript('pragma journal_mode=%s; create table rows(label, x)')"),
               mode),
        mode, uses_engine("runsc") ? 3 : 60,
        SQL("assert db.execute('pragma integrity_check').fetchall() == [('ok',)]; "
            "[print(row[0]) for row in db.execute('select label from rows')]"));
}

Test(sides, sqlite_with_a_journal)
{
    check_sqlite("delete");
}

Test(sides, sqlite_with_a_kept_journal)
{
    check_sqlite("truncate");
}

Test(sides, sqlite_in_wal_mode)
{
    check_sqlite("wal");
}

/* The one who comes second is told so, and gets in once the first has gone. */
static void check_one_side_at_a_time(bool host_is_first)
{
    const char *holds = SQL("db.execute('insert into rows values(1)'); db.commit(); "
                            "print('in', flush=True); input()");
    const char *tries = SQL("db.execute('pragma busy_timeout=50'); "
                            "db.execute('insert into rows values(2)'); db.commit()");
    assert_ok(shell(
        "rm -f db*; " SQL("db.executescript('pragma journal_mode=wal; create table rows(x)')")));
    struct child first = host_is_first ? start("sh", "-c", holds) : start_with_tools(holds, "-q");
    await_output(first, "in");
    struct result second = host_is_first ? finish(start_with_tools(tries, "-q")) : shell(tries);
    assert_fails(second, 1, "sqlite3.OperationalError");
    if (!uses_engine("runsc"))
        assert_contains(second.err, "database is locked");
    proceed(first);
    assert_ok(finish(first));
    assert_ok(host_is_first ? finish(start_with_tools(tries, "-q")) : shell(tries));
    assert_prints(shell(SQL("print(db.execute('select x from rows').fetchall())")),
                  "[(1,), (2,)]\n");
}

Test(sides, sqlite_in_wal_mode_has_one_side_at_a_time)
{
    check_one_side_at_a_time(true);
    check_one_side_at_a_time(false);
}

/* gVisor passes on no lock, so there the open takes it. */
Test(sides, sqlite_locked_by_the_host_opens_except_under_gvisor)
{
    const char *opens = "/usr/bin/python3 -c \"open('db', 'r+b')\"";
    assert_ok(shell(SQL("db.executescript('create table rows(x)')") "; cp db ../before"));
    struct child holder =
        start("sh", "-c", SQL("db.execute('begin exclusive'); print('in', flush=True); input()"));
    await_output(holder, "in");
    struct result result = finish(start_with_tools(opens, "-q"));
    if (uses_engine("runsc"))
        assert_fails(result, 1, format("[Errno %d]", EBUSY));
    else
        assert_ok(result);
    proceed(holder);
    assert_ok(finish(holder));
    assert_ok(finish(start_with_tools(opens, "-q")));
    assert_ok(host("cmp", "db", "../before"));
}

Test(sides, sqlite_in_wal_mode_has_many_connections_on_one_side)
{
    assert_ok(
        shell(SQL("db.executescript('pragma journal_mode=wal; create table rows(label, x)')")));
    struct result result =
        finish(start_with_tools("side.py wal a 60 >a & side.py wal b 60 >b; wait $!", "-q"));
    assert_ok(result);
    assert_prints(shell(SQL("print(db.execute('select count(*) from rows').fetchone()[0])")),
                  shell("cat a b | wc -l").out);
    cr_assert_geq(count_of(shell("cat a b").out, "\n"), 60);
}

/* The dead side leaves a hot journal, or frames that were never committed. */
static void check_killed_in_a_transaction(const char *mode, bool host_dies)
{
    const char *dies =
        SQL("db.execute('insert into rows values(1)'); db.commit(); "
            "db.execute('pragma cache_size=1'); db.execute('update rows set x=0'); "
            "db.executemany('insert into rows values(randomblob(3000))', [()] * 50); "
            "print('in', flush=True); input()");
    const char *goes_on = SQL("db.execute('pragma busy_timeout=20000'); "
                              "db.execute('insert into rows values(2)'); db.commit()");
    assert_ok(shell(format(
        "rm -f db*; " SQL("db.executescript('pragma journal_mode=%s; create table rows(x)')"),
        mode)));
    struct child first = host_dies ? start("sh", "-c", dies) : start_with_tools(dies, "-q");
    await_output(first, "in");
    struct child second = host_dies ? start_with_tools(goes_on, "-q") : start("sh", "-c", goes_on);
    crash(first);
    assert_ok(finish(second));
    assert_prints(shell(SQL("print(db.execute('select x from rows').fetchall(), "
                            "db.execute('pragma integrity_check').fetchall())")),
                  "[(1,), (2,)] [('ok',)]\n");
}

Test(sides, sqlite_outlives_a_side_that_is_killed_in_a_transaction)
{
    for (const char *const *mode = ARGV("delete", "wal"); *mode; mode++) {
        check_killed_in_a_transaction(*mode, true);
        check_killed_in_a_transaction(*mode, false);
    }
}

Test(sides, atomic_saves)
{
    check_sides("echo a0 >a; echo b0 >b", "save", 1000,
                "for s in a b; do seq -f $s%g 0 $(head -n1 $s | cut -c2-); done");
}

Test(sides, appends)
{
    check_sides(":", "append", 300,
                "sed -E 's/^a([0-9]+) a+$/a\\1/; s/^b([0-9]+) b+$/b\\1/' log | cut -c-20");
}

/* The reader's requests come between the two pieces in which the kernel sends such a write. */
Test(sides, large_appends_stay_whole_while_the_file_is_read)
{
    write_file("log", "");
    write_file("large.py", "import os\n"
                           "log = os.open('log', os.O_WRONLY | os.O_APPEND)\n"
                           "for _ in range(30): os.write(log, b'a' * ((1 << 20) - 1) + b'\\n')\n");
    write_file("loop.py", "import os, sys, time\n"
                          "print('ready', flush=True)\n"
                          "while not os.path.exists('end'):\n"
                          "    with open('log', sys.argv[1]) as log:\n"
                          "        log.write('b\\n') if log.writable() else log.read(1)\n"
                          "    time.sleep(1e-4)\n");
    struct child appender = start("/usr/bin/python3", "loop.py", "a");
    await_output(appender, "ready");
    assert_ok(finish(start_with_tools("/usr/bin/python3 loop.py r | { read -r _; "
                                      "/usr/bin/python3 large.py; : >end; }",
                                      "-q")));
    assert_ok(finish(appender));
    assert_prints(shell("tr -s a <log | grep -vx b | sort | uniq -c | xargs"), "30 a\n");
}

Test(sides, an_append_over_the_limit_loses_no_byte)
{
    write_file("log", "");
    struct child appender = start("sh", "-c",
                                  "echo ready; n=0; until [ -e end ]; do "
                                  "echo b >>log; n=$((n + 1)); sleep 0.001; done; echo $n >count");
    await_output(appender, "ready");
    assert_ok(inside("head -c 1048577 /dev/zero >/tmp/a; for _ in $(seq 10); do "
                     "dd if=/tmp/a of=log bs=2M oflag=append conv=notrunc; done; : >end"));
    assert_ok(finish(appender));
    assert_prints(shell("tr -cd '\\0' <log | wc -c"), "10485770\n");
    assert_prints(shell("tr -cd b <log | wc -c"), read_file("count"));
}

Test(sides, names_under_a_lock)
{
    check_sides(": >even", "flock", 100, "cat even");
    check_sides(": >even", "lockf", 100, "cat even");
}
