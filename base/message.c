#include "base/message.h"

#include "base/cleanup.h"

#include <string.h>
#include <sys/socket.h>

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(MESSAGE_MAX_FDS * sizeof(int))];
};

int message_pair(int sockets[2])
{
    return or_errno(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets));
}

int message_send(int socket, const void *bytes, size_t size, const int *fds, size_t fd_count)
{
    if (fd_count > MESSAGE_MAX_FDS)
        return -EINVAL;
    struct iovec data = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    union control control = {.space = {0}};
    if (fd_count > 0) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(control.space + CMSG_LEN(0), fds, fd_count * sizeof(int));
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

ssize_t message_receive(int socket, void *bytes, size_t size, struct message_fds *fds)
{
    struct iovec data = {bytes, size};
    union control control;
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = fds ? &control : NULL,
                             .msg_controllen = fds ? sizeof(control) : 0};
    struct message_fds received = {0};
    if (fds)
        *fds = received;
    /* A peer that leaves messages unread causes one reset, ahead of what it sent. */
    ssize_t n;
    do
        n = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    while (n < 0 && (errno == EINTR || errno == ECONNRESET));
    if (n < 0)
        return -errno;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        received.count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(received.items, control.space + CMSG_LEN(0), received.count * sizeof(int));
    }
    if (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) {
        message_fds_close(&received);
        return -EMSGSIZE;
    }
    if (fds)
        *fds = received;
    return n;
}

void message_fds_close(struct message_fds *fds)
{
    while (fds->count > 0)
        close_fd(&fds->items[--fds->count]);
}
