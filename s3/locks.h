/* Locks that are held to the end of a scope. */
#pragma once

#include "base/cleanup.h"

#include <pthread.h>

DEFINE_CLEANUP(pthread_mutex_t *, pthread_mutex_unlock)
DEFINE_CLEANUP(pthread_rwlock_t *, pthread_rwlock_unlock)

#define HOLD_AS(name, lock, unlock, object)                                                        \
    CLEANUP(unlock) __attribute__((unused)) __typeof__(object)(name) = (lock(object), (object))

#define HOLD(mutex) HOLD_AS(held_, pthread_mutex_lock, pthread_mutex_unlockp, mutex)
#define HOLD_SHARED(rwlock) HOLD_AS(shared_, pthread_rwlock_rdlock, pthread_rwlock_unlockp, rwlock)
#define HOLD_ALONE(rwlock) HOLD_AS(alone_, pthread_rwlock_wrlock, pthread_rwlock_unlockp, rwlock)

/* The value of `expression`, worked out while a held mutex is let go. */
#define WITHOUT(mutex, expression)                                                                 \
    ({                                                                                             \
        pthread_mutex_unlock(mutex);                                                               \
        __auto_type value_ = (expression);                                                         \
        pthread_mutex_lock(mutex);                                                                 \
        value_;                                                                                    \
    })
