/* Mutexes held for a scope, and waits with a deadline. */
#pragma once

#include "base/cleanup.h"

#include <pthread.h>
#include <stdint.h>
#include <time.h>

DEFINE_CLEANUP(pthread_mutex_t *, pthread_mutex_unlock)

static inline pthread_mutex_t *lock_mutex(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

/* Holds the mutex until the scope ends. */
#define LOCKED(mutex)                                                                              \
    CLEANUP(pthread_mutex_unlockp)                                                                 \
    __attribute__((unused)) pthread_mutex_t *locked_ = lock_mutex(mutex)

/* Waits for a signal or for clock_ms() to reach the deadline. It may end early. */
static inline void lock_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                   uint64_t deadline_ms)
{
    struct timespec deadline = {(time_t)(deadline_ms / 1000), (long)(deadline_ms % 1000) * 1000000};
    (void)pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline);
}
