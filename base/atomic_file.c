#include "base/atomic_file.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

int atomic_file_open(struct atomic_file *file, int directory, mode_t mode)
{
    struct atomic_file made = {.directory = directory};
    int r = text_random_hex(16, stpcpy(made.temporary, ATOMIC_FILE_PREFIX));
    if (r < 0)
        return r;
    made.fd = openat(directory, made.temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (made.fd < 0)
        return -errno;
    *file = made;
    return 0;
}

int atomic_file_commit(struct atomic_file *file, const char *name, bool durable)
{
    if ((durable && fsync(file->fd) < 0) ||
        renameat(file->directory, file->temporary, file->directory, name) < 0)
        return -errno;
    file->temporary[0] = '\0';
    return durable ? or_errno(fsync(file->directory)) : 0;
}

void atomic_file_close(struct atomic_file *file)
{
    if (file->temporary[0])
        (void)unlinkat(file->directory, file->temporary, 0);
    file->temporary[0] = '\0';
    close_fd(&file->fd);
}

int atomic_file_write(int directory, const char *name, mode_t mode, const void *bytes, size_t size)
{
    CLEANUP(atomic_file_close) struct atomic_file file = ATOMIC_FILE_INIT;
    int r = atomic_file_open(&file, directory, mode);
    if (r == 0)
        r = io_write_all(file.fd, bytes, size);
    return r < 0 ? r : atomic_file_commit(&file, name, true);
}
