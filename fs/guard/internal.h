/* What the guard's files share. Lock order: a path lock, guard->lock, the quota. */
#pragma once

#include "constraints/ruling.h"
#include "fs/guard.h"
#include "fs/guard/env_links.h"
#include "fs/guard/folding.h"
#include "fs/guard/git.h"
#include "fs/guard/inode_marks.h"
#include "fs/guard/own_files.h"
#include "fs/guard/path_locks.h"
#include "fs/guard/quota.h"
#include "fs/guard/versions.h"

struct guard {
    struct store *store; /* as the sandbox sees it: `host`, or the private versions over it */
    struct store *host;
    struct versions *versions; /* NULL if none are kept */
    struct policy *policy;
    struct store *own_store; /* these two are freed with the guard; either may be NULL */
    struct policy *own_policy;
    uint64_t birth; /* its own, as a store_stat has a file's */
    int audit;
    struct audit_folds refused_reads;
    struct git_guard *git; /* NULL on a read-only store */
    pthread_mutex_t lock;  /* recursive; of git's rules, the own files and the versions */
    struct path_locks path_locks;
    struct quota quota;
    struct folding folding;
    struct env_links env_links;
    struct own_files own_files;
};

/* One operation, and the locks that it holds until it goes out of scope. */
struct request {
    struct guard *guard;
    const char *operation; /* for the audit log */
    struct denial *denial; /* the caller's, or NULL */
    bool only_reads;       /* its refusals are folded there */
    struct path_lock path_lock;
    bool holds_path_lock, holds_lock;
    bool withholds; /* files may have been withheld, and are settled when it ends */
};

/* A path and its verdict. */
struct subject {
    const struct path *path;
    struct ruling ruling;
    enum verdict verdict; /* of all rules together */
    const struct refusal *why;
    bool has_stat; /* `file` is filled */
    /* Of a file under the .env rule; the request then holds guard->lock. */
    bool is_own, has_stand_in;
    struct store_stat file;
};

struct request request_begin(struct guard *guard, const char *operation, struct denial *denial);
struct request request_begin_reading(struct guard *guard, const char *operation,
                                     struct denial *denial);
void request_end(struct request *request);
#define AUTO_REQUEST CLEANUP(request_end)

/* For a change to one file's content or attributes. */
void request_lock_file(struct request *request, const struct path *path);
/* For a change to one or two names, and whatever lies beneath them. `other` may be NULL. */
void request_lock_names(struct request *request, const struct path *path, const struct path *other);
/* Takes guard->lock. */
void request_lock_state(struct request *request);
/* GIT_PROCEED, GIT_DONE, or a negative errno, with a refusal logged. */
int request_ask_git(struct request *request, const struct git_operation *operation);
/* Logs a refusal, and returns `number`. */
int request_refuse(struct request *request, const struct path *path, const struct refusal *why,
                   int number);
/* EACCES for a built-in rule, naming the flag that allows this one path. */
int request_refuse_liftable(struct request *request, const struct path *path,
                            const struct refusal *why);
/* Counts a file's growth against the write limit: 0, or a refusal. `path` may be NULL. */
int request_charge(struct request *request, const struct path *path, const struct store_stat *file,
                   int64_t growth);
/* 0 if the subject's verdict is at most `tolerated`; else a refusal: EACCES, or ENOENT if hidden.
 */
int request_require(struct request *request, const struct subject *subject, enum verdict tolerated);

/* Logs something that was allowed, but that the user should know of. */
void guard_warn(struct guard *guard, const struct path *path, const char *text);

/* By the policy alone, whatever links lead to the path. */
struct ruling judge_by_policy(struct guard *guard, const struct path *path, bool is_directory);
struct ruling judge_path(struct guard *guard, const struct path *path, bool is_directory);
/* As judge_path(), for a name as the store listed it, in a directory that was judged. */
struct ruling judge_listed_path(struct guard *guard, const struct path *path, bool is_directory);
/* Judges what is at `path`, if anything. Looks at the file, through `file` if given, only where the
 * .env rule makes that matter. */
int judge_named(struct request *request, const struct path *path, bool is_directory,
                struct store_file *file, struct subject *out);
/* Judges an open file that has no name: -EACCES for an own .env file that the host has written to,
 * which it may have done just before it deleted the file. */
int judge_nameless(struct request *request, struct store_file *file, struct subject *out);
/* Judges a file of unknown type, which must exist; out->file is filled. */
int judge_existing(struct request *request, const struct path *path, struct subject *out);
/* Whether programs give this name to the new text of any file that they save. */
bool judge_is_temporary_name(const struct path *path);
/* A workspace shows git's configuration without its credentials. Bundles, `pack` and `sync` have no
 * second version of a file, so there one that has any is denied. Returns why, or NULL. */
const struct refusal *judge_credentials(struct guard *guard, const struct path *path,
                                        const struct ruling *ruling);
/* Fills subject->file if it is not yet. */
int judge_stat(struct guard *guard, struct subject *subject, struct store_file *file);
/* Whether a name may be made anew, as far as the path rules go: 0 or a refusal. */
int judge_new_name(struct request *request, const struct path *path, const struct ruling *ruling,
                   bool may_be_pinned);
/* Whether a link with this target may take the name: 0 or a refusal. */
int judge_new_link(struct request *request, const struct path *path, const char *target);
/* Logs the rule if a directory only seems empty, and returns -ENOTEMPTY. */
int judge_not_empty(struct request *request, const struct path *directory);

/* Hands a newly opened file over, counted for the write limit. Closes it on failure. */
int edit_adopt_file(struct guard *guard, struct store_file *file, struct store_file **out);

/* The books to keep when a file loses a name, by removal or by a rename over it. */
struct loss {
    const struct subject *subject;
    struct store_file *survivor; /* an own file with other names, whose stamp will change */
};

/* With ruling.env_name, both need guard->lock. */
void names_prepare_loss(struct guard *guard, struct subject *subject, struct loss *loss);
void names_finish_loss(struct guard *guard, struct loss *loss, bool lost);

/* Whether the link at `from` may take the name `to`: 0 or a refusal. */
int scan_moved_link(struct request *request, const struct path *from, const struct path *to);
/* Whether a regular file may pass from one ruling to another as far as the .env rule goes: 0 or a
 * refusal. Only a file that the sandbox made may enter or leave that rule. */
int scan_moved_env(struct request *request, const struct subject *from, const struct path *to,
                   const struct ruling *ruling);
/* Refuses the rename of a directory if it would change a verdict beneath it. */
int scan_moved_tree(struct request *request, const struct path *from, const struct path *to);

/* Whether a link that exists may be followed. Unlike a new one, it may have an inner "..". */
bool links_may_follow(struct guard *guard, const struct path *path, const char *target);
/* `number` for an escaping link, naming the --map that would allow it. */
int links_refuse(struct request *request, const struct path *path, const char *target, int number);
/* Between a target as the sandbox sees it and as the store has it: see policy_settings. */
const char *links_to_store(const struct guard *guard, const char *target, char room[PATH_MAX]);
void links_from_store(const struct guard *guard, char *target);

static inline bool guard_is_read_only(const struct guard *guard)
{
    return !guard->store->ops->create;
}
