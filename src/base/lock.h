/* A mutex held for a block, so that an early return cannot leave it locked. */
#ifndef CW_BASE_LOCK_H
#define CW_BASE_LOCK_H

#include <pthread.h>
#include <stdbool.h>

/* Holds `mutex` from here to the end of the enclosing block. */
#define CW_LOCK(mutex) \
    __attribute__((cleanup(cw_unlock), unused)) pthread_mutex_t *const locked_ = cw_lock(mutex)

/* The mutex is const, because code that only reads an object needs its lock too. */
static inline pthread_mutex_t *cw_lock(const pthread_mutex_t *mutex) {
    pthread_mutex_t *held = (pthread_mutex_t *)mutex;
    pthread_mutex_lock(held);
    return held;
}

static inline void cw_unlock(pthread_mutex_t *const *mutex) {
    pthread_mutex_unlock(*mutex);
}

/* The same for a reader-writer lock. One block may hold several. */
#define CW_LOCK_SHARED(rwlock) CW_HOLD(cw_rwlock(rwlock, false))
#define CW_LOCK_EXCLUSIVE(rwlock) CW_HOLD(cw_rwlock(rwlock, true))

/* Unlocks a reader-writer lock, which the expression has locked, at the end of the block. */
#define CW_HOLD(locked) CW_HOLD_(locked, __LINE__)
#define CW_HOLD_(locked, line) CW_HOLD_AT_(locked, line)
#define CW_HOLD_AT_(locked, line) \
    __attribute__((cleanup(cw_rwunlock), unused)) pthread_rwlock_t *const held_##line = (locked)

/* Writers have priority, or threads that keep launching would delay them for ever. So no thread may
 * take a shared lock twice. */
static inline void cw_rwlock_init(pthread_rwlock_t *rwlock) {
    *rwlock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static inline pthread_rwlock_t *cw_rwlock(pthread_rwlock_t *rwlock, bool exclusive) {
    (exclusive ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(rwlock);
    return rwlock;
}

static inline void cw_rwunlock(pthread_rwlock_t *const *rwlock) {
    pthread_rwlock_unlock(*rwlock);
}

#endif
