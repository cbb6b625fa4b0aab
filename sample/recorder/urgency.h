// With every CPU busy, a thread that drains rings must get to run before they overflow.
#pragma once
#include <pthread.h>
#include <stdbool.h>

// For the calling thread and those it creates. The kernel may ignore it.
void ask_for_prompt_wakeups(void);

// False if the user has run prec with nice or chrt.
bool real_time_is_welcome(void);

// Gives it the lowest real-time priority, if that is allowed. Fair scheduling lets a herd of woken
// threads go first whatever our niceness, for longer than a ring holds samples with stacks.
bool make_real_time(pthread_t thread);
