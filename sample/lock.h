// HOLD(&mutex) locks it until the end of the block.
#pragma once
#include <pthread.h>

static inline pthread_mutex_t *lock_taken(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void lock_guard(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define HOLD(mutex) \
	__attribute__((cleanup(lock_guard), unused)) pthread_mutex_t *held_ = lock_taken(mutex)
