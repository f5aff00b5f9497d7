/* What a visitor and a server say to each other on a message socket. Each request gets one reply,
 * in order; a listing gets several. Contents pass through a window of shared memory, so that the
 * server never holds a file of the user's, and both sides copy at once. */
#pragma once

#include "fs/guard.h"

#include <stddef.h>

enum {
    /* A server may outlive an upgrade of cordon. */
    VISIT_VERSION = 1,
    /* The window stays in the processor's cache, and a slot is large next to a message's cost. */
    VISIT_SLOTS = 4,
    VISIT_SLOT_BYTES = 256 * 1024,
    VISIT_WINDOW_BYTES = VISIT_SLOTS * VISIT_SLOT_BYTES,
    VISIT_TEXT_BYTES = 4096,
};

enum visit_operation {
    VISIT_HELLO, /* with the window: a memfd that cannot shrink */
    VISIT_STAT,
    VISIT_LIST,
    VISIT_MAKE_DIRECTORY, /* and its parents; one that exists is fine */
    VISIT_REMOVE,
    /* A visit has one file at a time. A failure, or the next file, ends it. */
    VISIT_OPEN,
    VISIT_READ,
    VISIT_CREATE, /* makes the parents, and a temporary file beside `path` */
    VISIT_WRITE,
    VISIT_COMMIT, /* renames the temporary file into place */
    VISIT_OPERATION_COUNT,
};

enum visit_flags {
    VISIT_DIRECTORY = 1,  /* for VISIT_REMOVE */
    VISIT_NO_CLOBBER = 2, /* for VISIT_CREATE */
};

/* Sent up to the end of its path, which has no NUL. */
struct visit_request {
    uint32_t version, operation, flags;
    uint32_t mode, directory_mode; /* of what is made; a replaced file keeps its own */
    uint32_t slot, size;
    char path[PATH_MAX];
};

enum visit_refusal {
    VISIT_NOT_REFUSED,
    VISIT_REFUSED_LOGGED,
    VISIT_REFUSED_UNLOGGED, /* before the guard was asked to act, so the visitor logs it */
};

/* Sent up to the end of its text. */
struct visit_reply {
    int32_t result; /* a negative errno, or the bytes read; -ELOOP for a link in the path */
    uint32_t refusal;
    uint32_t more; /* further replies of this listing follow */
    uint32_t verdict, mode;
    int64_t size, mtime;
    /* NUL-terminated strings: a listing's names, or a refusal's rule, origin and flag. */
    char text[VISIT_TEXT_BYTES];
};

#define VISIT_REQUEST_HEAD offsetof(struct visit_request, path)
#define VISIT_REPLY_HEAD offsetof(struct visit_reply, text)

/* Checks a request of `size` bytes, and parses its path. -EPROTONOSUPPORT for another version. */
int visit_request_check(const struct visit_request *request, size_t size, struct path *path);
