/* Decides what to save before each change, and keeps the journal. It knows files by inode; putting
 * paths together is left to the reader. Each operation is a call before it and one after it. */
#pragma once

#include "fs/record.h"
#include "fs/record/journal.h"
#include "fs/record/saved.h"

enum known_flags {
    KNOWN_MADE = 1,     /* by this run, so there is nothing to save */
    KNOWN_SAVED = 2,    /* or given up on */
    KNOWN_WRITTEN = 4,  /* the journal says that its content changes */
    KNOWN_EDITED = 8,   /* in place, in any way */
    KNOWN_RENAMED = 16, /* it has gained or lost a name */
};

/* An inode that the journal has an entry for. */
struct known {
    struct hash_link link;
    uint64_t identity;
    uint64_t left;  /* its stamp, as this run left it */
    uint64_t entry; /* the latest about it */
    uint64_t name;  /* the hash of that entry's path */
    unsigned epoch, flags;
    unsigned begun; /* changes in place, ever */
    unsigned busy;  /* changes in place that are under way */
    struct {        /* the latest copy for a write in place */
        uint64_t entry, at_ms;
        uint64_t burst; /* the bytes of those that came in quick succession */
        struct charge charge;
    } copy;
};

struct recorder {
    int root; /* borrowed */
    uint64_t cap;
    pthread_mutex_t lock;
    enum { RECORDER_UNUSED, RECORDER_ON, RECORDER_FAILED } status;
    struct journal journal;
    struct saved saved;
    int marks, aliases;
    off_t marks_seen;
    unsigned epoch; /* moves at each mark, after which all is saved anew */
    struct hash_table known;
    bool has_parent;
    struct path parent; /* the directory of the latest change of names, which is in the journal */
};

/* One file that an operation affects. */
struct step {
    const struct path *path;
    int fd;
    struct file_state found;
    bool continues;   /* it is as this run left it */
    unsigned flags;   /* enum entry_flags */
    unsigned learned; /* enum known_flags */
    uint64_t entry;   /* 0 until it has one */
    struct charge charge;
};

/* A change of names. It holds the recorder's lock from its start to recorder_after_naming(). */
struct naming {
    enum entry_kind kind;
    struct step file;
    struct step other; /* what a rename replaces or exchanges */
    const struct path *to;
    int made; /* set by the caller, if it has the new file open; borrowed */
};

/* A change in place. It holds no lock meanwhile. */
struct edit {
    struct step step;
    bool is_recorded, is_alone;
    unsigned number;    /* among the changes of its inode */
    bool shows_in_stat; /* set by the caller: if mode, owner and mtime stay, nothing has changed */
    struct known before;
};

int recorder_init(struct recorder *recorder, int root, const struct record_target *target);
void recorder_clear(struct recorder *recorder);

void recorder_before_create(struct recorder *recorder, struct naming *naming,
                            const struct path *path, mode_t type);
/* True if the file was moved aside, so that it is removed already. */
bool recorder_before_remove(struct recorder *recorder, struct naming *naming,
                            const struct path *path, bool directory);
void recorder_before_link(struct recorder *recorder, struct naming *naming, const struct path *from,
                          const struct path *to);
/* For a file without a name. A negative errno if it may not have one. */
int recorder_before_link_file(struct recorder *recorder, struct naming *naming, int fd,
                              const struct path *to);
void recorder_before_rename(struct recorder *recorder, struct naming *naming,
                            const struct path *from, const struct path *to, unsigned flags);
/* Returns `result`, which is the operation's. */
int recorder_after_naming(struct recorder *recorder, struct naming *naming, int result);

/* Borrows `fd` until the call after. `path` is NULL for an open file. */
void recorder_before_edit(struct recorder *recorder, struct edit *edit, const struct path *path,
                          int fd, bool writes);
/* `size` is what the file should have now: with another, someone else has written too. */
void recorder_after_edit(struct recorder *recorder, struct edit *edit, bool failed, int64_t size);
