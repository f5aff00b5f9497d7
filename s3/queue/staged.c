/* Local files that wait in the journal's directory. */
#include "s3/queue/internal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

struct staged_name staged_name(uint64_t number)
{
    struct staged_name name;
    (void)snprintf(name.text, sizeof name.text, S3_JOURNAL_DATA "%" PRIu64, number);
    return name;
}

struct s3_staged *staged_adopt(struct s3_queue *queue, uint64_t number)
{
    struct s3_staged *staged = malloc(sizeof *staged);
    if (staged)
        *staged = (struct s3_staged){.queue = queue, .number = number, .references = 1};
    return staged;
}

/* Once the queue is stopping, the last reference is that of an unfinished key. */
void staged_unref(struct s3_staged *staged)
{
    if (--staged->references > 0)
        return;
    if (!staged->queue->stopping)
        (void)unlinkat(staged->queue->settings.directory, staged_name(staged->number).text, 0);
    free(staged);
}

static uint64_t next_number(struct s3_queue *queue)
{
    LOCKED(&queue->lock);
    return ++queue->last_staged;
}

int s3_staged_new(struct s3_queue *queue, struct s3_staged **out)
{
    AUTO_FREE struct s3_staged *staged = staged_adopt(queue, next_number(queue));
    if (!staged)
        return -ENOMEM;
    AUTO_CLOSE int fd = openat(queue->settings.directory, staged_name(staged->number).text,
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    *out = TAKE(staged);
    return 0;
}

void s3_staged_unref(struct s3_staged *staged)
{
    LOCKED(&staged->queue->lock);
    staged_unref(staged);
}

int s3_staged_open(struct s3_staged *staged)
{
    return or_errno(openat(staged->queue->settings.directory, staged_name(staged->number).text,
                           O_RDWR | O_CLOEXEC));
}

static void place_entries(struct s3_staged *staged)
{
    for (struct entry *next = LIST_FIRST(&staged->entries); next;) {
        struct entry *entry = next;
        next = LIST_NEXT(entry, in_staged);
        if (staged->holds == 0)
            entry_set_backlog(staged->queue, entry, entry_size(staged->queue, entry));
        entry_place(staged->queue, entry);
        pthread_cond_broadcast(&staged->queue->progress); /* the backlog may have shrunk */
    }
}

void s3_staged_hold(struct s3_staged *staged)
{
    LOCKED(&staged->queue->lock);
    if (staged->holds++ == 0)
        place_entries(staged);
}

void s3_staged_changed(struct s3_staged *staged)
{
    staged->changes++;
}

void s3_staged_release(struct s3_staged *staged)
{
    LOCKED(&staged->queue->lock);
    if (--staged->holds == 0)
        place_entries(staged);
}
