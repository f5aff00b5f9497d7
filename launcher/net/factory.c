#include "launcher/net/factory.h"

#include "base/cleanup.h"
#include "base/message.h"

#include <sys/socket.h>

int factory_answer(int sockets)
{
    int family;
    ssize_t size = message_receive(sockets, &family, sizeof(family), NULL);
    if (size != sizeof(family))
        return size < 0 ? (int)size : -EPIPE;
    AUTO_CLOSE int made = or_errno(socket(family == AF_INET6 ? AF_INET6 : AF_INET,
                                          SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    int status = made < 0 ? made : 0;
    return message_send(sockets, &status, sizeof(status), &made, made < 0 ? 0 : 1);
}

int factory_socket(int sockets, int family)
{
    int status = message_send(sockets, &family, sizeof(family), NULL, 0);
    if (status < 0)
        return status;
    CLEANUP(message_fds_close) struct message_fds fds = {0};
    ssize_t size = message_receive(sockets, &status, sizeof(status), &fds);
    if (size != sizeof(status))
        return size < 0 ? (int)size : -EPIPE;
    if (status < 0)
        return status;
    return fds.count == 1 ? take_fd(&fds.items[0]) : -EPROTO;
}
