/* Scope-exit cleanup, and explicit hand-over of what a scope owns. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines NAMEp(), for CLEANUP(NAMEp), from a NAME() that frees a TYPE. */
#define DEFINE_CLEANUP(type, name)                                                                 \
    static inline void name##p(__typeof__(type) *pointer)                                          \
    {                                                                                              \
        if (*pointer)                                                                              \
            (void)name(*pointer);                                                                  \
    }

DEFINE_CLEANUP(DIR *, closedir)

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

/* Closes *fd if it is open and marks it closed. Keeps errno. */
static inline void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_fd)

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __auto_type taken_ = (pointer);                                                            \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

/* Turns a system call's -1 into a negative errno. */
static inline int or_errno(long result)
{
    return result < 0 ? -errno : (int)result;
}
