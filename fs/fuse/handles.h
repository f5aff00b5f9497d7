/* The files that the sandbox has open, and the descriptors that they cost the server. */
#pragma once

#include "fs/fuse/nodes.h"

#include <stdatomic.h>
#include <sys/queue.h>

struct server;
struct fuse_file_info;

/* Descriptors of removed directories that may wait to be closed. */
enum { HANDLES_MAX_LATE = 16 };

/* A file that the store has open. Opens of a host file that ask for the same access share one. */
struct open_file {
    struct hash_link link;
    node_id node;
    struct store_file *file;
    int access; /* O_RDONLY, O_WRONLY or O_RDWR; O_PATH if it is only held */
    unsigned users;
    atomic_int backing; /* see passthrough.h */
    bool unnamed;       /* made by O_TMPFILE, so that it may be given a name */
    bool carries_lock;  /* guarded by the lock table: an owner's locks are on this description */
};

/* One open() in the sandbox, from OPEN to RELEASE. The kernel knows it by its address. */
struct handle {
    LIST_ENTRY(handle) link;
    struct open_file *open;
    atomic_uint_least64_t pages; /* for freshness_confirm_pages() */
};

struct handles {
    pthread_mutex_t lock;
    struct hash_table by_node;
    LIST_HEAD(, handle) opened;
    struct store_file *late[HANDLES_MAX_LATE];
    size_t late_count;
    atomic_long spare_descriptors;
    pthread_mutex_t sole_lock; /* held from handles_begin_sole_use() to its end */
    node_id sole_node;
};

void handles_init(struct handles *handles, long descriptors);
/* Closes every file. No request may be running. */
void handles_clear(struct server *server);

/* Counts one descriptor against what the sandbox may cost. False if none is left. */
bool handles_take_descriptor(struct handles *handles);
void handles_return_descriptor(struct handles *handles);
/* For before a creation or a truncation, which cannot be taken back. */
bool handles_have_room(struct handles *handles);

/* Takes `file` over, also on failure. -EMFILE when the descriptors are used up. */
int handles_adopt(struct server *server, node_id node, struct store_file *file, int access,
                  struct open_file **out);
/* Any of the node's files, or NULL. */
struct open_file *handles_find(struct handles *handles, node_id node);
struct open_file *handles_find_access(struct handles *handles, node_id node, int access);
struct open_file *handles_borrow(struct handles *handles, struct open_file *open);
/* Gives back what one of the four above returned, or NULL. The last user closes the file. */
void handles_put(struct server *server, struct open_file *open);
/* Whether the sandbox has the node open or mapped. */
bool handles_is_open(struct handles *handles, node_id node);

/* For an open that is not answered yet. True if the node has no other, so that the kernel does
 * nothing with its pages. Further opens then wait until handles_end_sole_use(). */
bool handles_begin_sole_use(struct handles *handles, const struct open_file *open);
void handles_end_sole_use(struct handles *handles);

/* Makes a handle that takes over the caller's use of `open`, and enters it in `info`. */
int handles_open(struct handles *handles, struct open_file *open, struct fuse_file_info *info);
/* Call it between the last use of a new handle and the reply that gives it to the kernel. */
void handles_hand_over(struct handle *handle);
/* NULL if `info` is, or if the kernel opened the file by itself. */
struct handle *handles_of(const struct fuse_file_info *info);
void handles_release(struct server *server, struct handle *handle);

/* Leaves the closing of a held file to handles_close_late(), if there is room. */
void handles_defer_close(struct server *server, struct store_file *file);
void handles_close_late(struct server *server);
