/* One visit: its requests, carried out on the guard. */
#include "fs/visit/internal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

static void add_text(struct visit *visit, const char *text, size_t most)
{
    size_t length = text ? strnlen(text, most) : 0;
    char *end = mempcpy(visit->reply.text + visit->text_size, text ? text : "", length);
    *end = '\0';
    visit->text_size += length + 1;
}

void visit_tell_refusal(struct visit *visit, const struct refusal *why, enum visit_refusal kind)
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

static bool has_link(struct guard *guard, const struct path *path)
{
    struct path above;
    struct guard_stat found;
    for (path_copy(&above, path); above.length > 0; path_pop(&above))
        if (guard_peek(guard, &above, &found) == 0)
            return S_ISLNK(found.file.st.st_mode);
    return false;
}

int visit_judged(struct visit *visit, const struct path *path, int result)
{
    if (result >= 0)
        return result;
    if (guard_last_refusal())
        visit_tell_refusal(visit, guard_last_refusal(), VISIT_REFUSED_LOGGED);
    else if ((result == -ENOENT || result == -ENOTDIR) && has_link(visit->guard, path))
        return -ELOOP;
    return result;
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
    int result = visit_judged(visit, &visit->path, guard_stat(visit->guard, &visit->path, &found));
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
    return visit_judged(visit, &visit->path,
                        guard_list(visit->guard, &visit->path, add_name, visit));
}

int visit_require_regular(mode_t mode)
{
    if (S_ISREG(mode))
        return 0;
    return S_ISLNK(mode) ? -ELOOP : S_ISDIR(mode) ? -EISDIR : -EINVAL;
}

static int on_open(struct visit *visit)
{
    visit_end_file(visit);
    int result = on_stat(visit);
    if (result == 0)
        result = visit_require_regular(visit->reply.mode);
    if (result < 0)
        return result;
    /* The store counts on the kernel to have checked the mode, and no visit passes the kernel. */
    if (visit->reply.verdict != VERDICT_DENY && !(visit->reply.mode & S_IRUSR))
        return -EACCES;
    path_copy(&visit->file_path, &visit->path);
    return visit_judged(visit, &visit->path,
                        guard_open(visit->guard, &visit->path, O_RDONLY, &visit->file));
}

char *visit_slot_of(const struct visit *visit)
{
    return visit->window + (size_t)visit->request.slot * VISIT_SLOT_BYTES;
}

static int on_read(struct visit *visit)
{
    if (!visit->file || visit->is_temporary)
        return -EBADF;
    int count =
        visit_judged(visit, &visit->file_path,
                     (int)guard_read(visit->guard, &visit->file_path, visit->file,
                                     visit_slot_of(visit), visit->request.size, visit->offset));
    if (count > 0)
        visit->offset += count;
    return count;
}

static int carry_out(struct visit *visit, size_t size)
{
    static int (*const operations[VISIT_OPERATION_COUNT])(struct visit *) = {
        [VISIT_HELLO] = on_hello,         [VISIT_STAT] = on_stat,
        [VISIT_LIST] = on_list,           [VISIT_MAKE_DIRECTORY] = visit_on_make_directory,
        [VISIT_REMOVE] = visit_on_remove, [VISIT_OPEN] = on_open,
        [VISIT_READ] = on_read,           [VISIT_CREATE] = visit_on_create,
        [VISIT_WRITE] = visit_on_write,   [VISIT_COMMIT] = visit_on_commit,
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
            visit_end_file(&visit);
        if (send_reply(&visit) < 0)
            break;
    }
    visit_end_file(&visit);
    if (visit.window)
        (void)munmap(visit.window, VISIT_WINDOW_BYTES);
}
