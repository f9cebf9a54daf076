/* A mutex held for a block, so that an early return cannot leave it locked. */
#ifndef CW_BASE_LOCK_H
#define CW_BASE_LOCK_H

#include <pthread.h>

/* Holds `mutex` from here to the end of the enclosing block. */
#define CW_LOCK(mutex) \
    __attribute__((cleanup(cw_unlock), unused)) pthread_mutex_t *const locked_ = cw_lock(mutex)

static inline pthread_mutex_t *cw_lock(pthread_mutex_t *mutex) {
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void cw_unlock(pthread_mutex_t *const *mutex) {
    pthread_mutex_unlock(*mutex);
}

#endif
