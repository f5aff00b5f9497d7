/* Locks held for a scope, and waits with a deadline. */
#pragma once

#include "base/cleanup.h"

#include <pthread.h>
#include <stdint.h>
#include <time.h>

DEFINE_CLEANUP(pthread_mutex_t *, pthread_mutex_unlock)
DEFINE_CLEANUP(pthread_rwlock_t *, pthread_rwlock_unlock)

#define LOCKED_AS(name, lock, unlock, object)                                                      \
    CLEANUP(unlock) __attribute__((unused)) __typeof__(object)(name) = (lock(object), (object))

/* Each holds the lock until the scope ends. */
#define LOCKED(mutex) LOCKED_AS(locked_, pthread_mutex_lock, pthread_mutex_unlockp, mutex)
#define LOCKED_SHARED(rwlock)                                                                      \
    LOCKED_AS(shared_, pthread_rwlock_rdlock, pthread_rwlock_unlockp, rwlock)
#define LOCKED_ALONE(rwlock)                                                                       \
    LOCKED_AS(alone_, pthread_rwlock_wrlock, pthread_rwlock_unlockp, rwlock)

/* The value of `expression`, worked out while a held mutex is let go. */
#define UNLOCKED(mutex, expression)                                                                \
    ({                                                                                             \
        pthread_mutex_unlock(mutex);                                                               \
        __auto_type value_ = (expression);                                                         \
        pthread_mutex_lock(mutex);                                                                 \
        value_;                                                                                    \
    })

/* Waits for a signal or for clock_ms() to reach the deadline. It may end early. */
static inline void lock_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                   uint64_t deadline_ms)
{
    struct timespec deadline = {(time_t)(deadline_ms / 1000), (long)(deadline_ms % 1000) * 1000000};
    (void)pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline);
}
