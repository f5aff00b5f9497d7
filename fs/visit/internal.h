/* The state of one visit. */
#pragma once

#include "base/message.h"
#include "fs/visit.h"
#include "fs/visit/protocol.h"

struct visit {
    const struct visit_host *host;
    struct guard *guard;
    int socket;
    char *window;

    struct visit_request request;
    struct message_fds fds;
    struct path path; /* the request's */
    struct visit_reply reply;
    size_t text_size;

    struct store_file *file;
    struct path file_path;
    off_t offset;
    bool is_temporary; /* file_path is to become `target`, or to be removed */
    struct path target;
    unsigned rename_flags;
};

void visit_tell_refusal(struct visit *visit, const struct refusal *why, enum visit_refusal kind);
/* Takes the result of the guard's latest operation. Stores differ in what they answer to a link in
 * the path, so that is made -ELOOP here. */
int visit_judged(struct visit *visit, const struct path *path, int result);
int visit_require_regular(mode_t mode);
char *visit_slot_of(const struct visit *visit);

void visit_end_file(struct visit *visit);
int visit_on_make_directory(struct visit *visit);
int visit_on_remove(struct visit *visit);
int visit_on_create(struct visit *visit);
int visit_on_write(struct visit *visit);
int visit_on_commit(struct visit *visit);
