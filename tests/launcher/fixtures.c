#include "tests/launcher/fixtures.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

void write_program(const char *path, const char *text)
{
    write_file(path, text);
    assert_works(chmod(path, 0755));
}

void prepend_path(const char *directory)
{
    set_variable("PATH", format("%s:%s", directory, getenv("PATH")));
}

int listen_at(const char *name)
{
    struct sockaddr_un address = {AF_UNIX};
    size_t length = strlen(name);
    cr_assert_lt(length, sizeof address.sun_path);
    memcpy(address.sun_path, name, length);
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    assert_works(
        bind(fd, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + length));
    assert_works(listen(fd, 8));
    return fd;
}
