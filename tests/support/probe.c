/* probe CALL ARG...: makes one system call and exits with its errno, so that a script inside a
 * sandbox can show exactly how an operation ended. 255 is wrong usage. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static long put(const char *path, int flags, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0644);
    return fd < 0 ? -1 : write(fd, text ? text : "", text ? strlen(text) : 0);
}

static long get(const char *path)
{
    char byte;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -1 : read(fd, &byte, 1);
}

#define CALL(name, operands, expression)                                                           \
    if (strcmp(argv[1], name) == 0 && argc >= 2 + (operands))                                      \
    return (expression) < 0 ? errno : 0

int main(int argc, char **argv)
{
    if (argc < 3)
        return 255;
    const char *a = argv[2];
    const char *b = argv[3];
    struct stat st;
    char target[4096];
    CALL("read", 1, get(a));
    CALL("write", 1, put(a, O_CREAT | O_TRUNC, b)); /* PATH [TEXT] */
    CALL("append", 1, put(a, O_APPEND, b));
    CALL("create", 1, put(a, O_CREAT | O_EXCL, b));
    CALL("stat", 1, stat(a, &st));
    CALL("lstat", 1, lstat(a, &st));
    CALL("list", 1, opendir(a) ? 0 : -1);
    CALL("readlink", 1, readlink(a, target, sizeof(target)));
    CALL("unlink", 1, unlink(a));
    CALL("rmdir", 1, rmdir(a));
    CALL("mkdir", 1, mkdir(a, 0755));
    CALL("mkfifo", 1, mkfifo(a, 0644));
    CALL("mknod", 1, mknod(a, S_IFCHR | 0644, makedev(1, 3)));
    CALL("touch", 1, utimensat(AT_FDCWD, a, NULL, AT_SYMLINK_NOFOLLOW));
    CALL("truncate", 1, truncate(a, b ? strtol(b, NULL, 10) : 0)); /* PATH [SIZE] */
    CALL("chmod", 2, chmod(a, (mode_t)strtol(b, NULL, 8)));        /* PATH MODE */
    CALL("symlink", 2, symlink(a, b));                             /* TARGET PATH */
    CALL("link", 2, link(a, b));
    CALL("rename", 2, rename(a, b));
    CALL("exchange", 2, renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE));
    return 255;
}
