/* What the supervisor and a container's init say to each other before any command runs. From then
 * on they speak as a jail does, with JAIL_EXEC for every command. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

/* Where the container sees cordon's static init, and the directory that holds its socket. */
#define INIT_INSIDE "/.cordon/init"
#define DOOR_INSIDE "/.cordon/door"
#define DOOR_SOCKET "socket"

/* `init terminal COMMAND...` runs a command on a pty of the container's own. */
#define INIT_TERMINAL_VERB "terminal"

/* The image's variables cross in one message, and this much fits a socket's default buffer. */
enum { IMAGE_VARIABLES_MAX_BYTES = 64 * 1024 };

/* Init's first message. The image's variables follow in it, each ended by a NUL. */
struct greeting {
    struct utsname kernel;
    bool is_first_process, sees_only_loopback;
    uint32_t variables_size; /* may be over the limit, and then none follow */
    char variables[IMAGE_VARIABLES_MAX_BYTES];
};

enum setup_step {
    SETUP_INSPECT, /* answered with where `path` leads, and the type of its file system */
    SETUP_FILE,    /* writes `path`, from the file that comes with the message */
    SETUP_FACTORY, /* comes with the socket factory's end */
    SETUP_BRIDGE,  /* the same, where sockets cannot leave the container */
    SETUP_FINISH,  /* gives up what privileges are left */
};

/* A request, and its answer. */
struct setup_message {
    enum setup_step step;
    int status; /* 0 or a negative errno */
    int64_t file_system;
    char path[PATH_MAX];
};

/* What `init terminal` reads from its stdin: messages that hold the window's size, and then
 * whatever was typed. */
struct keys_message {
    struct winsize window;
    char keys[1024];
};
