#include "fs/fuse/state.h"

#include <fuse_lowlevel.h>

static struct open_file *file_of(const struct hash_link *link)
{
    return CONTAINER_OF(link, struct open_file, link);
}

static uint64_t rehash(const struct hash_link *link)
{
    return file_of(link)->node;
}

void handles_init(struct handles *handles, long descriptors)
{
    *handles = (struct handles){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .spare_descriptors = descriptors,
                                .sole_lock = PTHREAD_MUTEX_INITIALIZER};
}

void handles_clear(struct server *server)
{
    struct handles *handles = &server->handles;
    for (struct handle *handle = LIST_FIRST(&handles->opened), *next; handle; handle = next) {
        next = LIST_NEXT(handle, link);
        handles_release(server, handle);
    }
    handles_close_late(server);
    hash_clear(&handles->by_node, NULL);
}

bool handles_take_descriptor(struct handles *handles)
{
    if (handles->spare_descriptors-- > 0)
        return true;
    handles_return_descriptor(handles);
    return false;
}

void handles_return_descriptor(struct handles *handles)
{
    handles->spare_descriptors++;
}

bool handles_have_room(struct handles *handles)
{
    return handles->spare_descriptors > 0;
}

/* With the lock held. */
static struct open_file *find(struct handles *handles, node_id node, int access)
{
    for (struct hash_link *link = hash_chain(&handles->by_node, node); link; link = link->next)
        if (file_of(link)->node == node && file_of(link)->access == access)
            return file_of(link);
    return NULL;
}

static struct open_file *find_opened(struct handles *handles, node_id node)
{
    return find(handles, node, O_RDWR) ?: find(handles, node, O_RDONLY) ?: find(handles, node, O_WRONLY);
}

/* With the lock held. */
static int add(struct handles *handles, struct open_file values, struct open_file **out)
{
    AUTO_FREE struct open_file *open = malloc(sizeof(*open));
    if (!open)
        return -ENOMEM;
    *open = values;
    if (hash_add(&handles->by_node, &open->link, rehash) < 0)
        return -ENOMEM;
    if (!handles_take_descriptor(handles)) {
        hash_remove(&handles->by_node, &open->link, open->node);
        return -EMFILE;
    }
    *out = TAKE(open);
    return 0;
}

/* The host's inotify reports the close of a writable file, and must not be taken for the host. */
static void close_file(struct server *server, node_id node, struct store_file *file, int access)
{
    bool writable = access == O_WRONLY || access == O_RDWR;
    if (writable)
        events_note_own_close(server, node);
    guard_close(server->guard, file);
    if (writable)
        events_note_own_close(server, node);
}

int handles_adopt(struct server *server, node_id node, struct store_file *file, int access,
                  struct open_file **out)
{
    struct handles *handles = &server->handles;
    pthread_mutex_lock(&handles->lock);
    struct open_file *shared = server->store->ops->descriptor ? find(handles, node, access) : NULL;
    int result = 0;
    if (shared) {
        shared->users++;
        *out = shared;
    } else {
        result =
            add(handles,
                (struct open_file){.node = node, .file = file, .access = access, .users = 1}, out);
    }
    bool waits = handles->sole_node == node;
    pthread_mutex_unlock(&handles->lock);
    if (waits) {
        LOCKED(&handles->sole_lock);
    }
    if (shared || result < 0)
        close_file(server, node, file, access);
    return result;
}

struct open_file *handles_find(struct handles *handles, node_id node)
{
    LOCKED(&handles->lock);
    struct open_file *open = find_opened(handles, node) ?: find(handles, node, O_PATH);
    if (open)
        open->users++;
    return open;
}

struct open_file *handles_find_access(struct handles *handles, node_id node, int access)
{
    LOCKED(&handles->lock);
    struct open_file *open = find(handles, node, access);
    if (open)
        open->users++;
    return open;
}

struct open_file *handles_borrow(struct handles *handles, struct open_file *open)
{
    LOCKED(&handles->lock);
    open->users++;
    return open;
}

static bool drop_user(struct handles *handles, struct open_file *open)
{
    LOCKED(&handles->lock);
    if (--open->users > 0)
        return false;
    hash_remove(&handles->by_node, &open->link, open->node);
    return true;
}

/* Closing a deleted file can take seconds, so it happens outside the lock. */
void handles_put(struct server *server, struct open_file *open)
{
    if (!open || !drop_user(&server->handles, open))
        return;
    passthrough_file_closed(server, open);
    close_file(server, open->node, open->file, open->access);
    handles_return_descriptor(&server->handles);
    if (open->access != O_PATH)
        locks_file_closed(server, open->node);
    free(open);
}

bool handles_is_open(struct handles *handles, node_id node)
{
    LOCKED(&handles->lock);
    return find_opened(handles, node) != NULL;
}

/* With the lock held. The request that opens the file is one user, and its handle the other. */
static bool is_sole(struct handles *handles, const struct open_file *open)
{
    for (struct hash_link *link = hash_chain(&handles->by_node, open->node); link;
         link = link->next)
        if (file_of(link)->node == open->node && file_of(link) != open)
            return false;
    return open->users == 2;
}

bool handles_begin_sole_use(struct handles *handles, const struct open_file *open)
{
    LOCKED(&handles->lock);
    if (!is_sole(handles, open) || pthread_mutex_trylock(&handles->sole_lock) != 0)
        return false;
    handles->sole_node = open->node;
    return true;
}

void handles_end_sole_use(struct handles *handles)
{
    LOCKED(&handles->lock);
    handles->sole_node = NODE_NONE;
    pthread_mutex_unlock(&handles->sole_lock);
}

int handles_open(struct handles *handles, struct open_file *open, struct fuse_file_info *info)
{
    struct handle *handle = malloc(sizeof(*handle));
    if (!handle)
        return -ENOMEM;
    *handle = (struct handle){.open = open};
    handles_hand_over(handle);
    info->fh = (uintptr_t)handle;
    LOCKED(&handles->lock);
    LIST_INSERT_HEAD(&handles->opened, handle, link);
    return 0;
}

/* A handle passes between workers through the kernel, where ThreadSanitizer cannot see. This write
 * and the load in handles_of() show it the order. */
void handles_hand_over(struct handle *handle)
{
    atomic_fetch_or(&handle->pages, 0);
}

struct handle *handles_of(const struct fuse_file_info *info)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct handle *handle = info ? (struct handle *)(uintptr_t)info->fh : NULL;
    if (handle)
        (void)atomic_load(&handle->pages);
    return handle;
}

void handles_release(struct server *server, struct handle *handle)
{
    locks_handle_released(server, handle);
    pthread_mutex_lock(&server->handles.lock);
    LIST_REMOVE(handle, link);
    pthread_mutex_unlock(&server->handles.lock);
    handles_put(server, handle->open);
    free(handle);
}

static bool push_late(struct handles *handles, struct store_file *file)
{
    LOCKED(&handles->lock);
    if (handles->late_count == HANDLES_MAX_LATE)
        return false;
    handles->late[handles->late_count++] = file;
    return true;
}

static struct store_file *pop_late(struct handles *handles)
{
    LOCKED(&handles->lock);
    return handles->late_count ? handles->late[--handles->late_count] : NULL;
}

void handles_defer_close(struct server *server, struct store_file *file)
{
    if (!push_late(&server->handles, file))
        guard_close(server->guard, file);
}

void handles_close_late(struct server *server)
{
    struct store_file *file;
    for (size_t i = 0; i < HANDLES_MAX_LATE && (file = pop_late(&server->handles)); i++)
        guard_close(server->guard, file);
}
