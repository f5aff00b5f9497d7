/* The threads of the visits in progress. */
#include "fs/visit.h"

#include <pthread.h>
#include <sys/socket.h>

struct visit_thread {
    struct visit_thread *next;
    const struct visit_host *host;
    pthread_t id;
    int socket; /* closed after the join, so that shutdown() never meets a reused number */
};

static void *run(void *argument)
{
    struct visit_thread *thread = argument;
    visit_serve(thread->host, thread->socket);
    (void)shutdown(thread->socket, SHUT_RDWR);
    return NULL;
}

static void join_threads(struct visits *visits, int (*join)(pthread_t, void **))
{
    for (struct visit_thread **link = &visits->threads, *thread; (thread = *link);) {
        if (join(thread->id, NULL) != 0) {
            link = &thread->next;
            continue;
        }
        *link = thread->next;
        close(thread->socket);
        free(thread);
    }
}

void visits_accept(struct visits *visits, int socket)
{
    join_threads(visits, pthread_tryjoin_np);
    struct visit_thread *thread = malloc(sizeof(*thread));
    if (thread)
        *thread = (struct visit_thread){visits->threads, &visits->host, .socket = socket};
    if (thread && pthread_create(&thread->id, NULL, run, thread) == 0) {
        visits->threads = thread;
        return;
    }
    free(thread);
    close(socket);
}

void visits_end(struct visits *visits)
{
    for (struct visit_thread *thread = visits->threads; thread; thread = thread->next)
        (void)shutdown(thread->socket, SHUT_RDWR);
    join_threads(visits, pthread_join);
}
