/* An open sees all that the host did before it, and what is open stays whole. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "tests/fs/support.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

MOUNTED_SUITE(opens);

static const char *read_at(int fd)
{
    char bytes[64] = "";
    assert_works(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
    assert_works(pread(fd, bytes, sizeof(bytes) - 1, 0));
    return format("%s", bytes);
}

/* With no fstat() before it, which would refresh the size. */
static void assert_opens_as(const char *path, const char *expected)
{
    char bytes[64] = "";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, bytes, sizeof(bytes) - 1) < 0 || strcmp(bytes, expected) != 0)
        cr_assert_fail("%s holds \"%s\", not \"%s\" (errno %d)", path, bytes, expected, errno);
}

static void replace_on_host(const char *name, const char *text)
{
    write_file(scratch("work/new"), text);
    assert_works(rename(scratch("work/new"), scratch("work/%s", name)));
}

static const char *text_of(unsigned round)
{
    return format("%0*u", (int)(round % 7 * 5), round);
}

Test(opens, see_an_edit_in_place_and_a_save)
{
    write_file("f", "");
    for (unsigned round = 0; round < rounds(600, 100000); round++) {
        if (round % 3)
            write_file(scratch("work/f"), text_of(round));
        else
            replace_on_host("f", text_of(round));
        assert_opens_as("f", text_of(round));
    }
}

Test(opens, see_a_save_that_keeps_the_old_file)
{
    write_file("d/f", "");
    for (unsigned round = 0; round < rounds(200, 20000); round++) {
        const char *moved = scratch(round % 2 ? "work/d/f" : "work/d");
        assert_works(rename(moved, scratch("work/old.%u", round)));
        write_file(scratch("work/d/f"), text_of(round));
        assert_opens_as("d/f", text_of(round));
    }
}

/* The old link is replaced, moved aside, or swapped with the new one. */
Test(opens, follow_the_link_that_the_host_has_just_put_there)
{
    const char *current = scratch("work/current"), *next = scratch("work/next");
    write_file("0/f", "0");
    write_file("1/f", "1");
    assert_works(symlink("1", current));
    for (unsigned round = 0; round < rounds(300, 20000); round++) {
        const char *version = round % 2 ? "1" : "0";
        assert_works(symlink(version, next));
        if (round % 3 == 1)
            assert_works(rename(current, scratch("work/old.%u", round)));
        assert_works(
            renameat2(AT_FDCWD, next, AT_FDCWD, current, round % 3 == 2 ? RENAME_EXCHANGE : 0));
        assert_opens_as("current/f", version);
        if (round % 3 == 2)
            assert_works(rename(next, scratch("work/old.%u", round)));
    }
}

Test(opens, a_link_that_the_host_has_just_moved_works_by_its_new_name_and_its_descriptor)
{
    write_file("f", "x");
    assert_works(symlink("f", "old"));
    AUTO_CLOSE int link = open("old", O_PATH | O_NOFOLLOW | O_CLOEXEC);
    assert_works(rename(scratch("work/old"), scratch("work/new")));
    for (int round = 0; round < 3; round++) {
        char text[2] = "";
        assert_errno(open("old", O_RDONLY | O_CLOEXEC), ENOENT);
        assert_opens_as("new", "x");
        assert_works(readlinkat(link, "", text, 1));
        cr_assert_str_eq(text, "f");
    }
}

/* In bursts, as a server under ThreadSanitizer would never catch up with the events otherwise. */
Test(opens, never_fail_while_the_host_keeps_replacing_a_link)
{
    write_file("d/f", "x");
    assert_works(symlink("d", "current"));
    write_file("flip.py", "import os, time\n"
                          "print('flipping', flush=True)\n"
                          "while True:\n"
                          "    time.sleep(0.005)\n"
                          "    for _ in range(20):\n"
                          "        os.symlink('d', 'next')\n"
                          "        os.rename('next', 'current')\n");
    await_output(start("sh", "-c", format("cd %s; exec /usr/bin/python3 flip.py", scratch("work"))),
                 "flipping");
    for (unsigned round = 0; round < rounds(2000, 20000); round++)
        assert_opens_as("current/f", "x");
}

/* Long enough for the file's times to be trusted, and its pages kept. */
static void cache(const char *path, const char *expected)
{
    clock_sleep_ms(100);
    assert_opens_as(path, expected);
    assert_opens_as(path, expected);
}

Test(opens, see_a_write_through_an_outside_link)
{
    write_file("f", "one");
    assert_works(link(scratch("work/f"), scratch("outside")));
    cache("f", "one");
    assert_ok(shell(format("cd %s; touch -r outside t; printf two 1<>outside; touch -r t outside",
                           scratch("."))));
    assert_opens_as("f", "two");
}

Test(opens, see_each_write_through_a_mapping)
{
    write_file("f", "0");
    AUTO_CLOSE int fd = open(scratch("work/f"), O_RDWR | O_CLOEXEC);
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    cr_assert_neq(page, MAP_FAILED);
    close_fd(&fd);
    for (const char *digit = "123"; *digit; digit++) {
        *page = *digit;
        assert_opens_as("f", format("%c", *digit));
        cache("f", format("%c", *digit));
    }
    assert_works(munmap(page, 1));
}

static void *open_until_told(void *told)
{
    while (!atomic_load((atomic_bool *)told))
        close(open("f", O_RDONLY | O_CLOEXEC));
    return NULL;
}

/* An open for reading hands the kernel the host's bytes, which a dirty page is ahead of. */
Test(opens, for_reading_never_undo_a_write_through_a_mapping)
{
    pthread_t reader;
    atomic_bool told = false;
    assert_ok(shell("truncate -s 128K f"));
    cr_assert_eq(pthread_create(&reader, NULL, open_until_told, &told), 0);
    for (unsigned round = 0; round < rounds(300, 50000); round++) {
        AUTO_CLOSE int fd = open("f", O_RDWR | O_CLOEXEC);
        unsigned *count = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 31L * 4096);
        cr_assert(count != MAP_FAILED);
        if ((*count)++ != round)
            cr_assert_fail("round %u found %u", round, *count - 1);
        assert_works(msync(count, 4096, MS_SYNC));
        assert_works(munmap(count, 4096));
    }
    told = true;
    cr_assert_eq(pthread_join(reader, NULL), 0);
}

Test(opens, never_fail_while_the_host_saves_without_pause)
{
    write_file("f", "x");
    write_file("save.py", "import os\n"
                          "print('saving', flush=True)\n"
                          "while True:\n"
                          "    for name in 'ab':\n"
                          "        with open(name, 'w') as file: file.write('x')\n"
                          "    os.rename('a', 'f')\n"
                          "    os.rename('b', 'f')\n");
    await_output(start("sh", "-c", format("cd %s; exec /usr/bin/python3 save.py", scratch("work"))),
                 "saving");
    for (unsigned round = 0; round < rounds(2000, 200000); round++) {
        struct stat st;
        assert_opens_as("f", "x");
        if (stat("f", &st) < 0)
            cr_assert_fail("stat: errno %d", errno);
    }
}

/* Each is told ESTALE first, and all are between their two tries at once. */
Test(opens, by_many_threads_work_in_a_directory_that_the_host_has_just_moved)
{
    write_file("old/f", "x");
    assert_works(rename(scratch("work/old"), scratch("work/new")));
    assert_eventually(exists("new/f") && !exists("old"));
    assert_prints(host("/usr/bin/python3", "-c",
                       "import os, threading\n"
                       "threading.stack_size(1 << 16)\n"
                       "together, failures = threading.Barrier(200), []\n"
                       "def work():\n"
                       "    for _ in range(5):\n"
                       "        together.wait()\n"
                       "        try: os.close(os.open('new/f', os.O_RDONLY))\n"
                       "        except OSError as error: failures.append(error.errno)\n"
                       "threads = [threading.Thread(target=work) for _ in range(200)]\n"
                       "for thread in threads: thread.start()\n"
                       "for thread in threads: thread.join()\n"
                       "print(len(failures), set(failures))\n"),
                  "0 set()\n");
}

Test(opens, may_create_what_the_host_has_just_made)
{
    for (unsigned round = 0; round < rounds(200, 20000); round++) {
        const char *name = format("%u", round);
        assert_errno(access(name, F_OK), ENOENT);
        write_file(scratch("work/%s", name), "host,");
        AUTO_CLOSE int fd = open(name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
        assert_works(write(fd, "inside", 6));
        assert_opens_as(name, "host,inside");
    }
}

Test(opens, names_of_protocols_are_never_cached)
{
    assert_ok(shell("mkdir -p .git/refs/heads .git/objects/ab bare/refs"));
    for (const char *const *name =
             ARGV(".git/MERGE_HEAD", ".git/refs/heads/x", ".git/objects/ab/cd", "bare/refs/y",
                  "bare/packed-refs", "db-journal");
         *name; name++) {
        for (unsigned round = 0; round < 50; round++) {
            assert_errno(open(*name, O_RDONLY | O_CLOEXEC), ENOENT);
            write_file(scratch("work/%s", *name), "x");
            assert_works(access(*name, F_OK));
            assert_works(unlink(scratch("work/%s", *name)));
        }
    }
}

Test(opens, a_replaced_or_deleted_file_stays_whole)
{
    write_file("replaced", "old");
    write_file("deleted", "old");
    AUTO_CLOSE int replaced = open("replaced", O_RDWR | O_CLOEXEC);
    AUTO_CLOSE int deleted = open("deleted", O_RDONLY | O_CLOEXEC);
    char *page = mmap(NULL, 3, PROT_READ, MAP_SHARED, deleted, 0);
    replace_on_host("replaced", "new");
    assert_works(unlink(scratch("work/deleted")));
    assert_eventually(!exists("deleted"));
    cr_assert_str_eq(read_at(replaced), "old");
    cr_assert_str_eq(read_at(deleted), "old");
    cr_assert_arr_eq(page, "old", 3);
    assert_opens_as(format("/proc/self/fd/%d", deleted), "old");
    write_file(format("/proc/self/fd/%d", replaced), "mine");
    cr_assert_str_eq(read_at(replaced), "mine");
    assert_file(scratch("work/replaced"), "new");
    assert_works(munmap(page, 3));
}

Test(opens, follow_a_file_that_the_host_moves)
{
    AUTO_CLOSE int fd = open("log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    assert_ok(shell(format("cd %s; mkdir -p old/logs; mv log old/logs", scratch("work"))));
    assert_eventually(!exists("log"));
    assert_works(write(fd, "more", 4));
    assert_file(scratch("work/old/logs/log"), "more");
}

Test(opens, reach_nothing_new_in_a_file_that_has_left)
{
    write_file("f", "old");
    AUTO_CLOSE int fd = open("f", O_RDWR | O_CLOEXEC);
    assert_works(rename(scratch("work/f"), scratch("outside")));
    assert_eventually(!exists("f"));
    cr_assert_str_eq(read_at(fd), "old");
    assert_errno(pwrite(fd, "new", 3, 0), ESTALE);
    assert_errno(
        linkat(AT_FDCWD, format("/proc/self/fd/%d", fd), AT_FDCWD, "back", AT_SYMLINK_FOLLOW),
        ENOENT);
    assert_file(scratch("outside"), "old");

    char bytes[8];
    write_file(scratch("outside"), "secret");
    assert_works(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
    assert_errno(pread(fd, bytes, sizeof(bytes), 0), ESTALE);
}

SUITE(runs);

/* In a sandbox, the host's events are replayed meanwhile. */
Test(runs, an_open_sees_a_save_whose_truncation_is_still_being_reported)
{
    write_file("read.py", "import os, sys\n"
                          "for _ in sys.stdin:\n"
                          "    fd = os.open('f', os.O_RDONLY)\n"
                          "    print(os.read(fd, 99), flush=True)\n"
                          "    os.close(fd)\n");
    write_file("save.py",
               "import subprocess as s, sys, time\n"
               "reader = s.Popen('cordon run -q /usr/bin/python3 read.py'.split(), text=True,\n"
               "                 stdin=s.PIPE, stdout=s.PIPE)\n"
               "for i in range(int(sys.argv[1])):\n"
               "    with open('f', 'w') as file:\n"
               "        time.sleep(i % 5 / 4000)\n"
               "        file.write(str(i))\n"
               "    print(file=reader.stdin, flush=True)\n"
               "    assert reader.stdout.readline() == f\"b'{i}'\\n\", i\n"
               "reader.communicate()\n");
    assert_ok(host("/usr/bin/python3", "save.py", format("%u", rounds(1000, 15000))));
}

/* The walk after launch opens nothing in such a directory. */
Test(runs, a_small_file_comes_with_its_open)
{
    assert_ok(shell("mkdir -p a.git/objects; cd a.git/objects; head -c 131073 /dev/urandom >large; "
                    "head -c 131072 large >small"));
    struct result small = inside("cksum a.git/objects/small", "-v");
    assert_prints(small, shell("cksum a.git/objects/small").out);
    bool is_pushed = shell("{ echo 6.12; uname -r; } | sort -CV").status == 0;
    cr_assert_eq(contains(small.err, " READ "), !is_pushed, "%s", small.err);
    struct result large = inside("cksum a.git/objects/large", "-v");
    assert_prints(large, shell("cksum a.git/objects/large").out);
    assert_contains(large.err, " READ ");
}

Test(runs, a_program_survives_the_hosts_save)
{
    assert_ok(shell("cp /bin/bash program"));
    struct child child = start_inside("./program -c 'echo ready; read -r _; help | grep -c GNU'");
    await_output(child, "ready");
    assert_ok(shell("echo broken >new; mv new program"));
    proceed(child);
    assert_prints(finish(child), "ready\n1\n");
}

/* Its record must not keep the file itself, which would then still have a name. */
Test(runs, a_file_that_another_sandbox_deletes_can_still_be_written)
{
    assert_ok(shell("echo old | tee deleted replaced"));
    struct child child = start_inside(
        "exec 3>>deleted 4>>replaced; echo ready; read -r _; while [ -e deleted ]; do sleep 0.01; "
        "done; echo new >&3; echo new >&4; cat /proc/self/fd/3 /proc/self/fd/4");
    await_output(child, "ready");
    assert_ok(inside("echo other >new; mv new replaced; rm deleted"));
    proceed(child);
    assert_prints(finish(child), "ready\nold\nnew\nold\nnew\n");
    assert_ok(cordon("undo"));
    assert_prints(shell("cat deleted replaced"), "old\nold\n");
}

/* There, a page that was read first is written without a fault, so no time moves. */
Test(runs, an_open_sees_a_write_through_a_mapping_on_tmpfs)
{
    write_file("map.py",
               "import mmap, subprocess, time\n"
               "open('w/f', 'w').write('0')\n"
               "reader = subprocess.Popen(['cordon', 'run', '-C', 'w', 'sh', '-c',\n"
               "    'while read -r _; do cat f; done'], stdin=-1, stdout=-1, bufsize=0)\n"
               "def show():\n"
               "    reader.stdin.write(b'\\n')\n"
               "    print(reader.stdout.read(1).decode(), end='')\n"
               "for digit in b'123':\n"
               "    time.sleep(.1); show(); show()\n"
               "    with open('w/f', 'r+b') as file, mmap.mmap(file.fileno(), 0) as page:\n"
               "        page[0] += 1\n"
               "        if digit != ord('2'): show()\n"
               "    show()\n");
    assert_prints(on_changed_system("mkdir w; mount -t tmpfs tmpfs w", "/usr/bin/python3 map.py"),
                  "00111122233");
}

Test(runs, the_host_can_run_a_program_as_soon_as_the_run_has_ended)
{
    assert_ok(shell("for i in $(seq 20); do cordon run -q cp /bin/true $i; ./$i; done"));
}

Test(runs, a_launch_survives_a_busy_root)
{
    start("/usr/bin/python3", "-c",
          "import os, time\nwhile True: os.mknod('x'); os.unlink('x'); time.sleep(1e-4)");
    assert_ok(shell(format("for i in $(seq %u); do cordon run -q true; done", rounds(60, 2000))));
}

Test(runs, refused_reads_are_logged_and_folded)
{
    assert_ok(shell("mkdir keys; seq -f keys/%g 500 | xargs touch; echo x >plain"));
    struct result result = inside("grep -rs x . || true", "--deny", "keys/*");
    assert_prints(result, "./plain:x\n");
    assert_contains(result.err, "refused 500 operations");
    assert_contains(result.err, "and 497 more under that rule");
    cr_assert_leq(count_of(result.err, "\n"), 6, "%s", result.err);
    const char *log = cordon("audit", "--json").out;
    cr_assert_eq(count_of(log, "\n"), 21, "%s", log);
    assert_contains(log, "\"count\": 480");
}
