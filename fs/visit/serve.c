/* One visit: its requests, carried out on the guard. */
#include "base/message.h"
#include "base/text.h"
#include "fs/visit.h"
#include "fs/visit/protocol.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { RANDOM_DIGITS = 16 };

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

static void add_text(struct visit *visit, const char *text, size_t most)
{
    size_t length = text ? strnlen(text, most) : 0;
    char *end = mempcpy(visit->reply.text + visit->text_size, text ? text : "", length);
    *end = '\0';
    visit->text_size += length + 1;
}

static void tell_refusal(struct visit *visit, const struct refusal *why, enum visit_refusal kind)
{
    const char *const parts[] = {why->rule, why->origin, why->allow};
    visit->reply.refusal = kind;
    visit->text_size = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        add_text(visit, parts[i], VISIT_TEXT_BYTES / COUNT_OF(parts) - 1);
}

static int send_reply(struct visit *visit)
{
    int result =
        message_send(visit->socket, &visit->reply, VISIT_REPLY_HEAD + visit->text_size, NULL, 0);
    memset(&visit->reply, 0, VISIT_REPLY_HEAD);
    visit->text_size = 0;
    return result;
}

static void tell_stat(struct visit *visit, const struct stat *status)
{
    visit->reply.mode = status->st_mode;
    visit->reply.size = status->st_size;
    visit->reply.mtime = status->st_mtime;
}

static void changed(const struct visit *visit, const struct path *path)
{
    if (visit->host->changed)
        visit->host->changed(visit->host->context, path);
}

static void lock_tree(const struct visit *visit, bool takes_a_name)
{
    if (visit->host->tree)
        (void)(takes_a_name ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(visit->host->tree);
}

static int unlock_tree(const struct visit *visit, int result)
{
    if (visit->host->tree)
        (void)pthread_rwlock_unlock(visit->host->tree);
    return result;
}

static int remove_name(const struct visit *visit, const struct path *path, bool directory)
{
    lock_tree(visit, true);
    return unlock_tree(visit, guard_remove(visit->guard, path, directory));
}

static bool has_link(struct guard *guard, const struct path *path)
{
    struct path above;
    struct guard_stat found;
    for (path_copy(&above, path); above.length > 0; path_pop(&above))
        if (guard_peek(guard, &above, &found) == 0)
            return S_ISLNK(found.file.st.st_mode);
    return false;
}

/* Takes the result of the guard's latest operation. Stores differ in what they answer to a link in
 * the path, so that is made -ELOOP here. */
static int judged(struct visit *visit, const struct path *path, int result)
{
    if (result >= 0)
        return result;
    if (guard_last_refusal())
        tell_refusal(visit, guard_last_refusal(), VISIT_REFUSED_LOGGED);
    else if ((result == -ENOENT || result == -ENOTDIR) && has_link(visit->guard, path))
        return -ELOOP;
    return result;
}

static void end_file(struct visit *visit)
{
    /* Removed while it is open, or its last close would upload it. */
    if (visit->is_temporary) {
        (void)remove_name(visit, &visit->file_path, false);
        changed(visit, &visit->file_path);
    }
    if (visit->file)
        guard_close(visit->guard, TAKE(visit->file));
    visit->is_temporary = false;
    visit->offset = 0;
}

static int on_hello(struct visit *visit)
{
    struct stat status;
    if (visit->window || visit->fds.count != 1)
        return -EPROTO;
    int memory = visit->fds.items[0];
    int seals = fcntl(memory, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory, &status) < 0 ||
        status.st_size < VISIT_WINDOW_BYTES)
        return -EPROTO;
    void *window = mmap(NULL, VISIT_WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (window == MAP_FAILED)
        return -errno;
    visit->window = window;
    return 0;
}

static int on_stat(struct visit *visit)
{
    struct guard_stat found;
    int result = judged(visit, &visit->path, guard_stat(visit->guard, &visit->path, &found));
    if (result < 0)
        return result;
    tell_stat(visit, &found.file.st);
    visit->reply.verdict = found.verdict;
    return 0;
}

static int add_name(void *context, const struct store_entry *entry)
{
    struct visit *visit = context;
    add_text(visit, entry->name, NAME_MAX);
    if (visit->text_size + NAME_MAX < VISIT_TEXT_BYTES)
        return 0;
    visit->reply.more = true;
    return send_reply(visit);
}

static int on_list(struct visit *visit)
{
    return judged(visit, &visit->path, guard_list(visit->guard, &visit->path, add_name, visit));
}

static int make_directory(struct visit *visit, const struct path *path)
{
    struct guard_stat found;
    int result = guard_stat(visit->guard, path, &found);
    if (result == -ENOENT) {
        mode_t mode = S_IFDIR | S_IRWXU | (visit->request.directory_mode & ACCESSPERMS);
        lock_tree(visit, false);
        result = unlock_tree(visit, guard_make(visit->guard, path, mode));
        if (result != -EEXIST) {
            result = judged(visit, path, result);
            changed(visit, path);
            return result;
        }
        result = guard_stat(visit->guard, path, &found);
    }
    if (result < 0 || S_ISDIR(found.file.st.st_mode))
        return judged(visit, path, result);
    return S_ISLNK(found.file.st.st_mode) ? -ELOOP : -ENOTDIR;
}

/* Those in the first `length` bytes of the request's path. */
static int make_directories(struct visit *visit, size_t length)
{
    struct path part;
    int result = 0;
    for (size_t end = 1; result == 0 && end <= length; end++) {
        if (end < visit->path.length && visit->path.text[end] != '/')
            continue;
        path_copy(&part, &visit->path);
        part.length = end;
        part.text[end] = '\0';
        result = make_directory(visit, &part);
    }
    return result;
}

/* Asked first, so that what will be refused leaves no parents and costs no transfer. */
static int require_writable(struct visit *visit, mode_t type)
{
    struct refusal why;
    if (!guard_store(visit->guard)->ops->create)
        return -EROFS;
    if (guard_explain_path(visit->guard, &visit->path, type, &why) == VERDICT_ALLOW)
        return 0;
    tell_refusal(visit, &why, VISIT_REFUSED_UNLOGGED);
    return -EACCES;
}

static int on_make_directory(struct visit *visit)
{
    int result = require_writable(visit, S_IFDIR);
    return result < 0 ? result : make_directories(visit, visit->path.length);
}

static int on_remove(struct visit *visit)
{
    bool directory = visit->request.flags & VISIT_DIRECTORY;
    int result = judged(visit, &visit->path, remove_name(visit, &visit->path, directory));
    if (result == 0)
        changed(visit, &visit->path);
    return result;
}

static int require_regular(mode_t mode)
{
    if (S_ISREG(mode))
        return 0;
    return S_ISLNK(mode) ? -ELOOP : S_ISDIR(mode) ? -EISDIR : -EINVAL;
}

static int on_open(struct visit *visit)
{
    end_file(visit);
    int result = on_stat(visit);
    if (result == 0)
        result = require_regular(visit->reply.mode);
    if (result < 0)
        return result;
    path_copy(&visit->file_path, &visit->path);
    return judged(visit, &visit->path,
                  guard_open(visit->guard, &visit->path, O_RDONLY, &visit->file));
}

static char *slot_of(const struct visit *visit)
{
    return visit->window + (size_t)visit->request.slot * VISIT_SLOT_BYTES;
}

static int on_read(struct visit *visit)
{
    if (!visit->file || visit->is_temporary)
        return -EBADF;
    int count = judged(visit, &visit->file_path,
                       (int)guard_read(visit->guard, &visit->file_path, visit->file, slot_of(visit),
                                       visit->request.size, visit->offset));
    if (count > 0)
        visit->offset += count;
    return count;
}

/* A rule such as ".*" covers the first form of the name. Only the last may stand among hooks. */
static int name_temporary(struct visit *visit)
{
    static const char *const FORMS[][2] = {{".", ""}, {"", ""}, {"", ".sample"}};
    char random[RANDOM_DIGITS + 1], name[48];
    int result = text_random_hex(RANDOM_DIGITS, random);
    for (size_t i = 0; result >= 0 && i < COUNT_OF(FORMS); i++) {
        (void)snprintf(name, sizeof(name), "%scordon-put-%s%s", FORMS[i][0], random, FORMS[i][1]);
        path_copy(&visit->file_path, &visit->path);
        path_pop(&visit->file_path);
        result = path_push(&visit->file_path, name);
        if (guard_explain(visit->guard, &visit->file_path, S_IFREG, NULL) == VERDICT_ALLOW)
            break;
    }
    return result;
}

/* Sets *mode to that of the file to be replaced, if there is one. */
static int prepare_target(struct visit *visit, mode_t *mode)
{
    struct guard_stat old;
    int result = judged(visit, &visit->path, guard_stat(visit->guard, &visit->path, &old));
    if (result == -ENOENT)
        return make_directories(visit, (size_t)(path_name(&visit->path) - visit->path.text));
    if (result == 0)
        result = require_regular(old.file.st.st_mode);
    if (result < 0)
        return result;
    *mode = old.file.st.st_mode;
    return visit->request.flags & VISIT_NO_CLOBBER ? -EEXIST : 0;
}

static int on_create(struct visit *visit)
{
    end_file(visit);
    mode_t mode = visit->request.mode;
    int result = require_writable(visit, S_IFREG);
    if (result == 0)
        result = prepare_target(visit, &mode);
    if (result == 0)
        result = name_temporary(visit);
    if (result < 0)
        return result;
    lock_tree(visit, false);
    result = guard_create(visit->guard, &visit->file_path, mode & ACCESSPERMS, &visit->file);
    unlock_tree(visit, result);
    visit->is_temporary = result == 0;
    visit->rename_flags = visit->request.flags & VISIT_NO_CLOBBER ? RENAME_NOREPLACE : 0;
    path_copy(&visit->target, &visit->path);
    return judged(visit, &visit->file_path, result);
}

static int on_write(struct visit *visit)
{
    if (!visit->is_temporary)
        return -EBADF;
    for (size_t done = 0; done < visit->request.size;) {
        lock_tree(visit, false);
        int count = unlock_tree(visit, (int)guard_write(visit->guard, &visit->file_path,
                                                        visit->file, slot_of(visit) + done,
                                                        visit->request.size - done, visit->offset));
        if (count <= 0)
            return count < 0 ? judged(visit, &visit->file_path, count) : -EIO;
        done += (size_t)count;
        visit->offset += count;
    }
    return 0;
}

static int on_commit(struct visit *visit)
{
    if (!visit->is_temporary)
        return -EBADF;
    lock_tree(visit, true);
    int result = guard_rename(visit->guard, &visit->file_path, &visit->target, visit->rename_flags);
    if (unlock_tree(visit, result) < 0)
        return judged(visit, &visit->target, result);
    visit->is_temporary = false;
    changed(visit, &visit->file_path);
    changed(visit, &visit->target);
    /* Whoever puts a file on S3 expects to find it there afterwards. */
    struct store *store = guard_store(visit->guard);
    if (store->slow)
        result = store->ops->sync(store, &visit->target, visit->file, false);
    end_file(visit);
    return result;
}

static int carry_out(struct visit *visit, size_t size)
{
    static int (*const operations[VISIT_OPERATION_COUNT])(struct visit *) = {
        [VISIT_HELLO] = on_hello,   [VISIT_STAT] = on_stat,
        [VISIT_LIST] = on_list,     [VISIT_MAKE_DIRECTORY] = on_make_directory,
        [VISIT_REMOVE] = on_remove, [VISIT_OPEN] = on_open,
        [VISIT_READ] = on_read,     [VISIT_CREATE] = on_create,
        [VISIT_WRITE] = on_write,   [VISIT_COMMIT] = on_commit,
    };
    int result = visit_request_check(&visit->request, size, &visit->path);
    if (result < 0)
        return result;
    if (!visit->window && visit->request.operation != VISIT_HELLO)
        return -EPROTO;
    return operations[visit->request.operation](visit);
}

void visit_serve(const struct visit_host *host, int socket)
{
    struct visit visit = {.host = host, .guard = host->guard, .socket = socket};
    ssize_t size;
    while ((size = message_receive(socket, &visit.request, sizeof(visit.request), &visit.fds)) >
           0) {
        visit.reply.result = carry_out(&visit, (size_t)size);
        message_fds_close(&visit.fds);
        if (visit.reply.result < 0)
            end_file(&visit);
        if (send_reply(&visit) < 0)
            break;
    }
    end_file(&visit);
    if (visit.window)
        (void)munmap(visit.window, VISIT_WINDOW_BYTES);
}
