#include "bundles/contents.h"

#include "base/io.h"
#include "base/units.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum {
    BUFFER_SIZE = 256 * 1024,
    /* What a worker takes at a time: enough that its writes join, and that a thread pays. */
    BATCH_SIZE = 1024 * 1024,
    MAX_WORKERS = 4, /* past that they queue for the one file that they write */
    /* Each worker holds the zip's directory, at about 200 bytes a member. */
    MAX_MEMBERS_IN_WORKERS = 200 * 1000,
};

static int write_out(int fd, const void *bytes, size_t size, uint64_t offset, struct error *error)
{
    int result = io_pwrite_all(fd, bytes, size, (off_t)offset);
    return result < 0 ? error_system(error, result, "cannot write to cordon's cache") : 0;
}

int contents_flush(struct contents *contents, struct error *error)
{
    size_t used = contents->used;
    contents->used = 0;
    return write_out(contents->fd, contents->buffer, used, contents->start, error);
}

int contents_write(struct contents *contents, const void *bytes, size_t size, uint64_t offset,
                   struct error *error)
{
    if (offset != contents->start + contents->used || size > BUFFER_SIZE - contents->used) {
        if (contents_flush(contents, error) < 0)
            return error->number;
        contents->start = offset;
    }
    if (size >= BUFFER_SIZE)
        return write_out(contents->fd, bytes, size, offset, error);
    if (!contents->buffer)
        contents->buffer = malloc(BUFFER_SIZE);
    if (!contents->buffer)
        return error_no_memory(error);
    memcpy(contents->buffer + contents->used, bytes, size);
    contents->used += size;
    return 0;
}

void contents_clear(struct contents *contents)
{
    free(TAKE(contents->buffer));
}

int64_t contents_copy_piece(struct contents *contents, struct reader *reader,
                            const struct extent *extent, struct error *error)
{
    const void *bytes;
    uint64_t offset;
    ssize_t size = reader_data(reader, &bytes, &offset, error);
    if (size <= 0)
        return size;
    uint64_t end = offset + (uint64_t)size;
    if (end > extent->size)
        return input_damaged("more data than its header declares", error);
    int result = contents_write(contents, bytes, (size_t)size, extent->start + offset, error);
    return result < 0 ? result : (int64_t)end;
}

struct job {
    int archive, fd;
    const struct extent *extents;
    size_t count;
    uint64_t total;
    atomic_size_t next;
    atomic_uint_least64_t done;
    atomic_bool failed;
};

struct worker {
    struct job *job;
    const struct observer *observer; /* the first worker's alone */
    pthread_t thread;
    struct reader reader;
    struct contents contents;
    struct error error;
};

static bool claim_batch(struct job *job, size_t *first, size_t *end)
{
    *first = job->next;
    do {
        uint64_t size = 0;
        for (*end = *first; *end < job->count && size < BATCH_SIZE; ++*end)
            size += job->extents[*end].size;
    } while (!atomic_compare_exchange_weak(&job->next, first, *end));
    return *first < *end;
}

static int copy_member(struct worker *worker, const struct extent *extent)
{
    struct job *job = worker->job;
    struct error *error = &worker->error;
    struct archive_entry *entry = NULL;
    while (worker->reader.members < extent->member) {
        int result = reader_next(&worker->reader, &entry, error);
        if (result <= 0)
            return result < 0 ? result : input_damaged("it changed while it was read", error);
    }
    for (int64_t done = 0, end; !job->failed; done = end) {
        end = contents_copy_piece(&worker->contents, &worker->reader, extent, error);
        if (end < 0)
            return error_context(error, "member '%.300s'", archive_entry_pathname(entry));
        if (end == 0)
            break;
        job->done += (uint64_t)(end - done);
        if (worker->observer)
            worker->observer->progress(job->done, job->total);
    }
    return 0;
}

static void *work(void *context)
{
    struct worker *worker = context;
    struct job *job = worker->job;
    worker->contents.fd = job->fd;
    int result =
        reader_open(&worker->reader, job->archive, (struct bundle_size){0}, &worker->error);
    for (size_t at, end; result == 0 && !job->failed && claim_batch(job, &at, &end);)
        for (; result == 0 && at < end; at++)
            result = copy_member(worker, &job->extents[at]);
    if (result < 0 || contents_flush(&worker->contents, &worker->error) < 0)
        job->failed = true;
    contents_clear(&worker->contents);
    reader_close(&worker->reader);
    return NULL;
}

static size_t count_workers(const struct job *job)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
        return 1;
    const uint64_t bounds[] = {(uint64_t)CPU_COUNT(&cpus), job->total / BATCH_SIZE + 1,
                               MAX_MEMBERS_IN_WORKERS / job->extents[job->count - 1].member + 1};
    size_t count = MAX_WORKERS;
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        if (bounds[i] < count)
            count = bounds[i];
    return count;
}

int contents_copy_all(int archive, int fd, const struct extent *extents, size_t count,
                      const struct observer *observer, struct error *error)
{
    if (count == 0)
        return 0;
    struct job job = {archive, fd, extents, count};
    for (size_t i = 0; i < count; i++)
        job.total += extents[i].size;
    struct worker workers[MAX_WORKERS] = {{&job, observer}};
    size_t started = 1;
    /* The others take the share of a thread that does not start. */
    for (size_t wanted = count_workers(&job); started < wanted; started++) {
        workers[started].job = &job;
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0)
            break;
    }
    work(&workers[0]);
    int result = 0;
    for (size_t i = 0; i < started; i++) {
        if (i > 0)
            pthread_join(workers[i].thread, NULL);
        if (result == 0 && workers[i].error.number < 0) {
            *error = workers[i].error;
            result = error->number;
        }
    }
    return result;
}
