/* What the files that read a record share. Loading goes in this order:
 *
 *   replay.c   follows the journals. It keeps the tree as the run left it (trie.h), and for each
 *              path that was touched, the file that someone else last left there.
 *   flatten.c  turns that tree into paths, looking into the directories that were renamed.
 *   inspect.c  compares each path with the disk.
 *   ties.c     joins the paths that go back together or not at all.
 *   choose.c   works out what an undo can do. */
#pragma once

#include "base/hash.h"
#include "fs/record/aliases.h"
#include "fs/record/changes.h"
#include "fs/record/state.h"

/* An entry of a journal. */
struct entry_place {
    uint32_t source; /* an index into changes.sources */
    uint32_t offset; /* 0 if there is none */
};

/* One file, from when the run made or found it until someone else changes it. */
struct version {
    struct hash_link link; /* by identity */
    uint64_t identity;
    uint64_t inode;         /* its identity at its last entry, with no alias applied */
    struct file_state base; /* as it was found */
    uint64_t left;          /* its stamp, as the run left it */
    int64_t since_ns;
    struct entry_place extra, content;
    struct extra *carried_extra; /* of a directory that is in no entry; else NULL */
    uint64_t moved_time;    /* if the content was moved aside, a hash of its mtime then; else 0 */
    struct slot *was, *now; /* one of the paths that it had, and one where it still is */
    /* During an undo: where it is on its way to, where it is back, and its identity once the undo
     * has worked on it. */
    struct slot *fetched_for, *home;
    uint64_t handled_as;
    mode_t mode; /* as the run left it */
    unsigned references;
    bool is_indexed;
    bool is_made;      /* by the run, so it has no base */
    bool is_implied;   /* a directory that is known only from what lies in it */
    bool is_written;   /* in place */
    bool is_unsettled; /* it was being changed when the journal ended */
    bool is_lost;      /* a directory that is not where the run moved it */
    bool knows_extra;
    bool has_moved_extra; /* the saved file has its attributes */
    bool is_nameless;     /* it is in changes.nameless */
    bool has_other_names; /* it had at its last entry, and none of them is known to be left */
};

/* One path. */
struct slot {
    struct hash_link link;
    struct version *before, *after; /* NULL for no file */
    struct slot *parent;
    struct slot *repository; /* the outermost git directory that it is or lies in */
    struct slot *tie;        /* leads to the one slot that stands for all that it is tied to */
    int64_t since_ns;        /* when `before` was found */
    int64_t disk_changed_ns;
    uint64_t disk_identity, disk_stamp;
    mode_t disk_mode; /* 0 if nothing is there */
    int failure;
    enum restorability own;    /* for this path by itself */
    enum restorability status; /* with all else considered */
    bool is_rebased;           /* someone else changed it between two of the run's changes */
    bool is_as_left;
    bool is_in_new_repository;
    bool holds_changes;
    bool holds_carried; /* its directory was renamed to here, with what was in it */
    bool is_chosen, is_wholly_chosen;
    bool is_held_back; /* something that it is tied to has changed since, outside the record */
    bool is_blocked;   /* for a set of ties */
    /* During an undo: what the run left is gone; what belongs here waits under a temporary name;
     * a name in this directory has changed; a change beneath it stays. */
    bool is_vacated, is_parked, is_stirred, holds_leftovers;
    char path[];
};

struct changes {
    int runs, directory;
    unsigned root;
    bool unchecked, is_for_undo;
    struct strings sources; /* the ids of the run and its undos */
    struct aliases aliases;
    struct hash_table versions, slots;
    ARRAY(struct slot *) sorted;
    ARRAY(struct version *) nameless; /* changed through a descriptor whose name was gone */
    int64_t latest_ns;                /* the time of the last entry */
};

/* With no reference yet: it is freed once it has had some and lost them. NULL without memory. */
struct version *version_new(struct changes *changes, const struct file_state *base);
void version_set(struct changes *changes, struct version **holder, struct version *version);
struct version *version_find(struct changes *changes, uint64_t identity);
int version_identify(struct changes *changes, struct version *version, uint64_t identity);
/* Whether `state` is that file as the run left it. */
bool version_continues(struct changes *changes, const struct version *version,
                       const struct file_state *state);
/* The version that `state` continues under any name, or NULL. */
struct version *version_recognize(struct changes *changes, const struct file_state *state);
uint64_t version_hash_time(int64_t seconds, uint32_t nanoseconds);
/* The saved content, open for reading; -ESTALE if it has changed since it was saved. */
int version_open_content(const struct changes *changes, const struct version *version);
int version_read_extra(const struct changes *changes, const struct version *version,
                       struct extra *out);

static inline bool version_is_directory(const struct version *version)
{
    return version && S_ISDIR(version->mode);
}

struct slot *slot_find(const struct changes *changes, const char *path, size_t length);
/* Makes it if it is missing. NULL without memory. */
struct slot *slot_get(struct changes *changes, const struct path *path);
void slot_path(const struct slot *slot, struct path *out);
const char *slot_name(const struct slot *slot);
/* Whether its two sides differ. */
bool slot_differs(struct changes *changes, const struct slot *slot);
struct slot *slot_leader(struct slot *slot);

static inline bool slot_goes_back(const struct slot *slot)
{
    return slot->status == RESTORE_READY && slot->is_chosen;
}

#define FOR_EACH_SLOT(slot, changes)                                                               \
    for (size_t at_ = 0; at_ < (changes)->sorted.count; at_++)                                     \
        for (struct slot * (slot) = (changes)->sorted.items[at_]; (slot); (slot) = NULL)

/* Children before their parents. */
#define FOR_EACH_SLOT_BACKWARDS(slot, changes)                                                     \
    for (size_t at_ = (changes)->sorted.count; at_-- > 0;)                                         \
        for (struct slot * (slot) = (changes)->sorted.items[at_]; (slot); (slot) = NULL)

/* Adds the names, unknown to the run, of files that lost another. That takes a walk of the tree. */
int links_find(struct changes *changes);
void inspect_slots(struct changes *changes);
void ties_make(struct changes *changes);
