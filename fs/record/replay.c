/* Follows a run's journal, with those of its undos at the points where they came. Whenever an entry
 * has found a path other than the entries before it left it, someone else was there in between,
 * and what was found becomes the state to go back to. */
#include "base/text.h"
#include "fs/record/journal.h"
#include "fs/record/marks.h"
#include "fs/record/trie.h"

#include <fcntl.h>
#include <string.h>

/* A file that a crashed run was making is no younger than its entry by more than this. */
#define CREATE_WINDOW_NS INT64_C(5000000000)

struct replay {
    struct trie *trie;
    struct changes *changes;
    const struct changes_source *source;
    struct marks marks;
    size_t passed;            /* how many of the marks */
    const struct mark *start; /* until it is passed, entries are skipped */
    bool has_ended;
};

/* One entry on its way into the tree. */
struct input {
    const struct journal_entry *entry;
    struct entry_place place;
};

enum { USUAL_DIRECTORY_MODE = S_IFDIR | 0755 };

static struct version *imply_directory(struct changes *changes, mode_t mode)
{
    struct version *version = version_new(changes, &(struct file_state){.mode = mode});
    if (version)
        version->is_implied = true;
    return version;
}

static struct slot *set_before(struct changes *changes, const struct path *path,
                               struct version *version)
{
    struct slot *slot = slot_get(changes, path);
    if (slot) {
        version_set(changes, &slot->before, version);
        slot->since_ns = changes->latest_ns;
    }
    return slot;
}

/* Someone else has left `version` at `path`, so the directories above it stay as well. */
static struct slot *rebase(struct changes *changes, const struct node *parent,
                           const struct path *path, struct version *version)
{
    struct path above;
    for (path_parent(&above, path); version && parent; path_pop(&above)) {
        const struct slot *slot = slot_find(changes, above.text, above.length);
        if (slot && version_is_directory(slot->before))
            break;
        struct version *directory = imply_directory(changes, parent->version->mode);
        if (!directory || !set_before(changes, &above, directory)) {
            free(directory);
            return NULL;
        }
    }
    struct slot *slot = set_before(changes, path, version);
    if (slot)
        slot->is_rebased = true;
    return slot;
}

/* Someone else has removed all that the tree has beneath `node`. */
static void drop_children(struct trie *trie, struct node *node, const struct path *path)
{
    if (!node->first_child)
        return;
    struct path below;
    path_copy(&below, path);
    for (struct node *at = node; (at = trie_next(node, at, &below));) {
        struct slot *slot = slot_find(trie->changes, below.text, below.length);
        if (slot)
            version_set(trie->changes, &slot->before, NULL);
    }
    for (struct node *child = node->first_child, *next; child; child = next) {
        next = child->next;
        trie_remove(trie, child);
    }
}

static void take_extra(struct version *version, const struct input *input)
{
    version->knows_extra = !(input->entry->head.flags & ENTRY_NO_EXTRA);
    version->has_moved_extra = !version->knows_extra && (input->entry->head.flags & ENTRY_MOVED);
    version->knows_extra |= version->has_moved_extra;
    version->extra = input->entry->head.extra_size ? input->place : (struct entry_place){0};
}

/* The version of a file that the tree does not have at that path. */
static struct version *version_for(struct changes *changes, const struct input *input)
{
    if (!input)
        return imply_directory(changes, USUAL_DIRECTORY_MODE);
    const struct file_state *found = &input->entry->head.found;
    struct version *version = version_recognize(changes, found);
    if (version)
        return version; /* under another name */
    version = version_new(changes, found);
    if (version)
        take_extra(version, input);
    return version;
}

static bool is_same_inode(struct changes *changes, const struct version *version,
                          const struct file_state *found)
{
    return version->is_implied ||
           aliases_same(&changes->aliases, version->identity, found->identity);
}

/* Puts a file that was found into `node`, which is new or holds what is no longer there. */
static int place(struct trie *trie, struct node *node, const struct path *path,
                 const struct input *input)
{
    struct changes *changes = trie->changes;
    const struct file_state *found = input ? &input->entry->head.found : NULL;
    struct version *version = version_for(changes, input);
    if (!version)
        return -ENOMEM;
    bool is_new = !node->version;
    bool is_same_file = found && !is_new && is_same_inode(changes, node->version, found);
    bool keeps_origin = is_same_file && S_ISDIR(found->mode) && version_is_directory(node->version);
    if (!S_ISDIR(version->mode))
        drop_children(trie, node, path);
    version_set(changes, &node->version, version);
    if (is_new && version->is_made)
        return 0;
    struct path origin;
    struct slot *slot;
    if (is_new && trie_find_origin(trie, node->parent, path, found, &origin)) {
        slot = set_before(changes, &origin, version);
    } else {
        bool has_time = found && !S_ISDIR(found->mode);
        /* The run may have changed it under another name, since someone else did. */
        const struct file_state *theirs = is_same_file ? &version->base : found;
        trie_path_at(node->parent, path, has_time ? theirs->changed_ns : INT64_MAX, &origin);
        slot = rebase(changes, node->parent, &origin, version->is_made ? NULL : version);
    }
    if (!keeps_origin)
        node->origin = slot;
    return slot ? 0 : -ENOMEM;
}

/* The directory that holds `path`, which is not the root. NULL without memory. */
static struct node *find_parent(struct trie *trie, const struct path *path)
{
    struct node *node = &trie->root;
    struct path at;
    path_copy(&at, path);
    for (char *name = at.text, *slash; node && (slash = strchr(name, '/')); name = slash + 1) {
        *slash = '\0';
        at.length = (size_t)(slash - at.text);
        node = trie_child(trie, node, name) ?: trie_add(trie, node, name);
        if (node && !version_is_directory(node->version) && place(trie, node, &at, NULL) < 0)
            return NULL;
        *slash = '/';
    }
    return node;
}

/* The node of `path`, which has no version if it is new. NULL without memory. */
static struct node *find_node(struct trie *trie, const struct path *path)
{
    if (path->length == 0)
        return &trie->root;
    struct node *parent = find_parent(trie, path);
    return parent ? trie_child(trie, parent, path_name(path))
                        ?: trie_add(trie, parent, path_name(path))
                  : NULL;
}

static int take_outcome(struct changes *changes, struct version *version, const struct input *input)
{
    const struct entry_head *head = &input->entry->head;
    if ((head->flags & (ENTRY_COPIED | ENTRY_MOVED)) && !version->content.offset &&
        !version->is_written) {
        version->content = input->place;
        if (head->flags & ENTRY_MOVED)
            version->moved_time = version_hash_time(head->found.mtime, head->found.mtime_ns);
    }
    version->is_written |= (head->flags & ENTRY_WRITES) != 0;
    unsigned named = head->flags & ENTRY_NO_PATH ? 0 : 1;
    version->has_other_names = !S_ISDIR(version->mode) && head->found.links > named;
    version->is_unsettled = head->outcome.status == OUTCOME_BUSY;
    version->inode = head->outcome.identity;
    version->left = head->outcome.stamp;
    version->mode = (version->mode & S_IFMT) | (head->outcome.mode & ALLPERMS);
    return version_identify(changes, version, head->outcome.identity);
}

/* Takes in the file that an entry found at its path. NULL without memory. */
static struct node *take_found(struct trie *trie, const struct input *input)
{
    struct changes *changes = trie->changes;
    const struct file_state *found = &input->entry->head.found;
    struct node *node = find_node(trie, &input->entry->path);
    if (!node)
        return NULL;
    struct version *version = node->version;
    if (!version || !version_continues(changes, version, found) ||
        (S_ISDIR(found->mode) && !is_same_inode(changes, version, found))) {
        if (place(trie, node, &input->entry->path, input) < 0)
            return NULL;
    } else if (version->is_implied) {
        version->is_implied = false;
        version->base = *found;
        take_extra(version, input);
    }
    return take_outcome(changes, node->version, input) < 0 ? NULL : node;
}

/* The node for a name that an operation takes. Unless the entry before told of the file there
 * (`is_known`), the name was free, so someone else has removed what the tree has. */
static struct node *clear_name(struct trie *trie, const struct path *path, bool is_known,
                               bool keeps_children)
{
    struct node *node = find_node(trie, path);
    if (!node || !node->version)
        return node;
    if (!is_known && !rebase(trie->changes, node->parent, path, NULL))
        return NULL;
    if (!keeps_children)
        drop_children(trie, node, path);
    node->origin = NULL;
    trie_forget_moves(node);
    return node;
}

static int take_create(struct trie *trie, const struct input *input)
{
    const struct entry_head *head = &input->entry->head;
    struct node *node = clear_name(trie, &input->entry->path, false, S_ISDIR(head->found.mode));
    struct version *version = node ? version_new(trie->changes, &head->found) : NULL;
    if (!version)
        return -ENOMEM;
    version->is_made = true;
    version_set(trie->changes, &node->version, version);
    return take_outcome(trie->changes, version, input);
}

static int take_link(struct trie *trie, struct node *node, const struct input *input)
{
    struct node *other = clear_name(trie, &input->entry->other, false, false);
    if (other)
        version_set(trie->changes, &other->version, node->version);
    return other ? 0 : -ENOMEM;
}

static int take_rename(struct trie *trie, struct node *node, const struct input *input)
{
    const struct journal_entry *entry = input->entry;
    bool exchanges = entry->head.kind == ENTRY_EXCHANGE;
    struct node *other =
        exchanges ? find_node(trie, &entry->other)
                  : clear_name(trie, &entry->other, entry->head.flags & ENTRY_REPLACES, false);
    if (!other)
        return -ENOMEM;
    struct node *from = node->parent, *to = other->parent;
    if (trie_note_move(node, &entry->path, entry->head.time_ns) < 0 ||
        (exchanges && trie_note_move(other, &entry->other, entry->head.time_ns) < 0))
        return -ENOMEM;
    trie_detach(trie, node);
    trie_detach(trie, other);
    int result = trie_attach(trie, node, to, path_name(&entry->other));
    if (result < 0)
        trie_remove(trie, node);
    else if (exchanges && other->version)
        result = trie_attach(trie, other, from, path_name(&entry->path));
    if (!other->parent)
        trie_remove(trie, other);
    return result;
}

/* No path may hold the version until one of its other names turns up. */
static int keep_nameless(struct changes *changes, struct version *version)
{
    if (version->is_nameless)
        return 0;
    struct version *held = NULL;
    version_set(changes, &held, version);
    version->is_nameless = true;
    if (ARRAY_PUSH(&changes->nameless, held) == 0)
        return 0;
    version_set(changes, &held, NULL);
    return -ENOMEM;
}

static int take_nameless(struct changes *changes, const struct input *input)
{
    const struct file_state *found = &input->entry->head.found;
    if (S_ISREG(found->mode)) {
        struct version *file = version_for(changes, input);
        return !file || keep_nameless(changes, file) < 0 ? -ENOMEM
                                                         : take_outcome(changes, file, input);
    }
    struct version *version = version_find(changes, found->identity);
    return version && version_continues(changes, version, found)
               ? take_outcome(changes, version, input)
               : 0;
}

/* What no file system allows, and so only a damaged journal can hold. */
static bool is_impossible(const struct journal_entry *entry)
{
    const struct entry_head *head = &entry->head;
    if (head->kind < ENTRY_FOUND || head->kind > ENTRY_LINK || !(head->found.mode & S_IFMT))
        return true;
    if (entry->path.length == 0)
        return head->kind != ENTRY_FOUND || !S_ISDIR(head->found.mode);
    return head->kind >= ENTRY_RENAME && ((head->kind == ENTRY_LINK && S_ISDIR(head->found.mode)) ||
                                          path_is_within(&entry->path, &entry->other) ||
                                          path_is_within(&entry->other, &entry->path));
}

static int take_entry(struct trie *trie, const struct input *input)
{
    const struct entry_head *head = &input->entry->head;
    trie->changes->latest_ns = head->time_ns;
    if (head->flags & ENTRY_NO_PATH)
        return take_nameless(trie->changes, input);
    if (is_impossible(input->entry))
        return 0;
    if (head->kind == ENTRY_CREATE)
        return take_create(trie, input);
    struct node *node = take_found(trie, input);
    if (node && (head->flags & ENTRY_EMPTIED) &&
        !(node->origin = slot_get(trie->changes, &input->entry->path)))
        return -ENOMEM;
    if (!node || head->kind == ENTRY_FOUND)
        return node ? 0 : -ENOMEM;
    if (head->kind != ENTRY_REMOVE)
        return (head->kind == ENTRY_LINK ? take_link : take_rename)(trie, node, input);
    drop_children(trie, node, &input->entry->path);
    trie_remove(trie, node);
    return 0;
}

/* The disk tells whether the change of names that a crash interrupted was made. */
static struct outcome guess_outcome(int directory, const struct journal_entry *entry)
{
    const struct entry_head *head = &entry->head;
    struct file_state now = head->found;
    bool exists =
        state_read_path(directory, head->kind >= ENTRY_RENAME ? &entry->other : &entry->path, &now,
                        NULL) == 0;
    bool is_done = exists && now.identity == head->found.identity;
    if (head->kind == ENTRY_REMOVE) {
        is_done = !is_done;
        now = head->found;
    } else if (head->kind == ENTRY_CREATE) {
        is_done = exists && (now.mode & S_IFMT) == head->found.mode &&
                  (!S_ISREG(now.mode) || now.size == head->found.size) &&
                  now.changed_ns - CREATE_WINDOW_NS < head->time_ns;
    } else if (!S_ISDIR(now.mode) &&
               (now.size != head->found.size || now.mtime != head->found.mtime ||
                now.mtime_ns != head->found.mtime_ns)) {
        now.stamp = 0;
    }
    /* A file that lost one of its names has another stamp under the others. */
    bool is_busy = head->kind == ENTRY_REMOVE && !S_ISDIR(now.mode) && now.links > 1;
    return (struct outcome){now.identity, now.stamp, now.mode,
                            !is_done  ? OUTCOME_FAILED
                            : is_busy ? OUTCOME_BUSY
                                      : OUTCOME_DONE};
}

/* Whether the entry tells of a change. A guess is stored, as an undo will alter the evidence. */
static bool settle(const struct changes *changes, const struct journal_reader *reader,
                   struct journal_entry *entry)
{
    struct outcome *outcome = &entry->head.outcome;
    if (outcome->status == OUTCOME_PENDING && !reader->has_writer) {
        *outcome = guess_outcome(changes->directory, entry);
        (void)journal_set_outcome(fileno(reader->file), entry->offset, outcome);
    }
    return outcome->status == OUTCOME_BUSY || outcome->status == OUTCOME_DONE;
}

/* A journal that is being followed. */
struct input_file {
    struct journal_reader reader;
    uint32_t source;
};

static void input_file_close(struct input_file *file)
{
    journal_close(&file->reader);
}

/* A run that is gone has an empty journal. */
static int input_file_open(struct changes *changes, const char *id, struct input_file *file,
                           struct error *error)
{
    AUTO_CLOSE int run = openat(changes->runs, id, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (run < 0)
        return errno == ENOENT ? 0 : error_system(error, -errno, "cannot open the run %s", id);
    file->source = (uint32_t)changes->sources.count;
    if (strings_add(&changes->sources, id) < 0)
        return error_no_memory(error);
    return journal_open(run, changes->root, &file->reader, error);
}

/* Takes entries up to the next mark or the end. Sets *marks_size to how much of the marks' file
 * lies before that point. */
static int follow(struct replay *replay, struct input_file *file, uint64_t *marks_size,
                  struct error *error)
{
    struct journal_entry entry;
    int result;
    while ((result = journal_next(&file->reader, &entry)) > 0 && entry.head.kind != ENTRY_MARK) {
        struct input input = {&entry, {file->source, (uint32_t)entry.offset}};
        if (!replay->start && settle(replay->changes, &file->reader, &entry) &&
            take_entry(replay->trie, &input) < 0)
            return error_no_memory(error);
    }
    *marks_size = result > 0 ? (uint64_t)entry.head.found.size : UINT64_MAX;
    return result < 0 ? error_system(error, result, "cannot read its journal") : 0;
}

static int follow_undo(struct replay *replay, const char *id, struct error *error)
{
    CLEANUP(input_file_close) struct input_file file = {0};
    int result = strchr(id, '/') ? 0 : input_file_open(replay->changes, id, &file, error);
    for (uint64_t marks_size = 0; result == 0 && marks_size != UINT64_MAX;)
        result = follow(replay, &file, &marks_size, error);
    replay->has_ended = replay->source->undo && text_equal(id, replay->source->undo);
    return result;
}

static int pass_marks(struct replay *replay, uint64_t marks_size, struct error *error)
{
    while (!replay->has_ended && replay->passed < replay->marks.list.count &&
           replay->marks.list.items[replay->passed].offset < marks_size) {
        const struct mark *mark = &replay->marks.list.items[replay->passed++];
        if (mark == replay->start)
            replay->start = NULL;
        else if (!replay->start && mark->kind == MARK_UNDO &&
                 follow_undo(replay, mark->text, error) < 0)
            return error->number;
    }
    replay->has_ended |= marks_size == UINT64_MAX;
    return 0;
}

static int read_marks(struct replay *replay, struct error *error)
{
    const struct changes_source *source = replay->source;
    AUTO_CLOSE int run = or_errno(openat(source->runs, source->id, O_PATH | O_CLOEXEC));
    int result = run < 0 ? run : marks_read(run, &replay->marks);
    if (result < 0)
        return error_system(error, result, "cannot read its checkpoints");
    if (source->checkpoint)
        replay->start = marks_find(&replay->marks, MARK_CHECKPOINT, source->checkpoint);
    if (source->checkpoint && !replay->start)
        return error_set(error, -ENOENT, "it has no checkpoint '%s'; 'cordon runs' lists them",
                         source->checkpoint);
    return 0;
}

/* If someone else's change to a file was found under one name, it holds for the others too. */
static int update_other_name(struct trie *trie, struct node *node, const struct path *path)
{
    struct changes *changes = trie->changes;
    const struct version *old = node->version;
    struct version *latest = S_ISDIR(old->mode) ? NULL : version_find(changes, old->identity);
    struct file_state disk;
    if (!latest || latest == old || latest->is_made ||
        state_read_path(changes->directory, path, &disk, NULL) < 0 ||
        version_continues(changes, old, &disk) || !version_continues(changes, latest, &disk))
        return 0;
    struct path origin;
    version_set(changes, &node->version, latest);
    trie_path_at(node->parent, path, latest->base.changed_ns, &origin);
    return rebase(changes, node->parent, &origin, latest) ? 0 : -ENOMEM;
}

static int update_other_names(struct trie *trie)
{
    struct path path;
    path_set_root(&path);
    for (struct node *node = &trie->root; (node = trie_next(&trie->root, node, &path));)
        if (update_other_name(trie, node, &path) < 0)
            return -ENOMEM;
    return 0;
}

static int plant(struct trie *trie)
{
    struct version *root = imply_directory(trie->changes, USUAL_DIRECTORY_MODE);
    version_set(trie->changes, &trie->root.version, root);
    trie->root.origin = root ? set_before(trie->changes, &(struct path){0}, root) : NULL;
    return trie->root.origin ? 0 : -ENOMEM;
}

static void replay_clear(struct replay *replay)
{
    marks_clear(&replay->marks);
}

int trie_replay(struct trie *trie, const struct changes_source *source, struct error *error)
{
    CLEANUP(replay_clear) struct replay replay = {trie, trie->changes, source};
    CLEANUP(input_file_close) struct input_file file = {0};
    int result = plant(trie) < 0 ? error_no_memory(error) : read_marks(&replay, error);
    if (result == 0)
        result = input_file_open(trie->changes, source->id, &file, error);
    while (result == 0 && !replay.has_ended) {
        uint64_t marks_size = 0;
        result = follow(&replay, &file, &marks_size, error);
        if (result == 0)
            result = pass_marks(&replay, marks_size, error);
    }
    if (result == 0 && !source->unchecked && update_other_names(trie) < 0)
        return error_no_memory(error);
    return result;
}
