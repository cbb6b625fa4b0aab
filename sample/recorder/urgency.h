// With every CPU busy, a thread that drains rings must get to run before they overflow.
#pragma once

// For the calling thread and those it creates. The kernel may ignore it.
void ask_for_prompt_wakeups(void);
