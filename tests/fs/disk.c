/* What a program expects of a disk, beyond what the model test covers. */
#include "base/cleanup.h"
#include "tests/support/harness.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>

static void enter_mount(void)
{
    harness_setup();
    assert_works(chdir(format("%s/workspace", mount_with("-q"))));
}

TestSuite(disk, .init = enter_mount, .fini = harness_teardown, .timeout = 300);

static struct stat status_of(const char *path)
{
    struct stat status;
    assert_works(lstat(path, &status));
    return status;
}

static void assert_holds(int fd, const char *expected)
{
    char bytes[64] = "";
    assert_works(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
    assert_works(pread(fd, bytes, sizeof(bytes) - 1, 0));
    cr_assert_str_eq(bytes, expected);
}

Test(disk, attributes_are_the_hosts)
{
    write_file("f", "12345");
    assert_works(chmod("f", 0640));
    assert_works(utimensat(AT_FDCWD, "f", (struct timespec[]){{1, 2}, {3, 456}}, 0));
    const char *show = "%i %s %a %u %h %y";
    assert_prints(host("stat", "-c", show, "f"), host("stat", "-c", show, scratch("work/f")).out);
    cr_assert_eq(status_of("f").st_mtim.tv_nsec, 456);
    struct statvfs inner, outer;
    assert_works(statvfs(".", &inner));
    assert_works(statvfs(scratch("work"), &outer));
    cr_assert_eq(inner.f_blocks * inner.f_frsize, outer.f_blocks * outer.f_frsize);
}

Test(disk, an_open_file_outlives_its_name_and_its_mode)
{
    AUTO_CLOSE int unlinked = open("a", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    AUTO_CLOSE int replaced = open("b", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    AUTO_CLOSE int read_only = open("c", O_RDWR | O_CREAT | O_CLOEXEC, 0);
    write_file("new", "new");
    assert_works(unlink("a"));
    assert_works(rename("new", "b"));
    for (const int *fd = (int[]){unlinked, replaced, read_only, -1}; *fd >= 0; fd++) {
        assert_works(write(*fd, "12345", 5));
        assert_works(ftruncate(*fd, 3));
        assert_works(fsync(*fd));
        assert_holds(*fd, "123");
    }
    assert_file(scratch("work/b"), "new");
    cr_assert_eq(status_of(scratch("work/c")).st_mode, S_IFREG);
    assert_errno(open("c", O_RDONLY | O_CLOEXEC), EACCES);
    assert_prints(host("ls", "-A", scratch("work")), "b\nc\n");
}

Test(disk, locks_exclude_other_processes)
{
    AUTO_CLOSE int fd = open("f", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    AUTO_CLOSE int other = open("f", O_RDWR | O_CLOEXEC);
    struct flock whole = {.l_type = F_WRLCK};
    assert_works(flock(fd, LOCK_EX));
    assert_works(fcntl(fd, F_OFD_SETLK, &whole));
    assert_status(host("flock", "-n", "f", "true"), 1);
    assert_errno(fcntl(other, F_SETLK, &whole), EAGAIN);
    close_fd(&fd);
    assert_ok(host("flock", "-n", "f", "true"));
}

Test(disk, sockets_fifos_and_programs_work)
{
    struct sockaddr_un address = {AF_UNIX, "socket"};
    AUTO_CLOSE int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    AUTO_CLOSE int client = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_works(bind(server, (struct sockaddr *)&address, sizeof(address)));
    assert_works(listen(server, 1));
    assert_works(connect(client, (struct sockaddr *)&address, sizeof(address)));
    assert_prints(shell("mkfifo fifo; cp /bin/echo .; ./echo through >fifo & cat fifo"),
                  "through\n");
}

Test(disk, a_shared_mapping_reaches_the_host)
{
    AUTO_CLOSE int fd = open("f", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    assert_works(fallocate(fd, 0, 0, 3));
    char *page = mmap(NULL, 3, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    cr_assert_neq(page, MAP_FAILED);
    memset(page, 'm', 3);
    assert_works(msync(page, 3, MS_SYNC));
    assert_works(munmap(page, 3));
    assert_file(scratch("work/f"), "mmm");
}

Test(disk, appends_from_both_sides_lose_nothing)
{
    const char *append = "for i in $(seq 500); do echo $0; done >>$1";
    struct child inner = start("sh", "-c", append, "a", "log");
    assert_ok(host("sh", "-c", append, "b", scratch("work/log")));
    assert_ok(finish(inner));
    assert_prints(shell(format("sort %s | uniq -c | tr -d ' '", scratch("work/log"))),
                  "500a\n500b\n");
}

Test(disk, a_large_directory_can_be_emptied_while_it_is_listed)
{
    assert_ok(shell(format("cd %s; mkdir d; seq -f d/%%g 5000 | xargs touch", scratch("work"))));
    assert_eventually(exists("d"));
    assert_prints(shell("find d -type f -delete -print | sort -u | wc -l; rmdir d"), "5000\n");
}

Test(disk, a_name_or_path_over_the_limit_is_too_long)
{
    assert_works(mkdir(format("%0255d", 0), 0755));
    assert_errno(mkdir(format("%0256d", 0), 0755), ENAMETOOLONG);
    for (int depth = 0; depth < 16; depth++) {
        (void)mkdir(format("%0255d", 0), 0755);
        assert_works(chdir(format("%0255d", 0)));
    }
    assert_errno(mkdir("a", 0755), ENAMETOOLONG);
}
