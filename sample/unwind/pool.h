// The rules of files that any reader of a recording has worked out. A table serves one thread at a
// time and takes microseconds, so without this many readers would queue there for the same rules.
#pragma once
#include "sample/unwind/rule.h"
#include "sample/unwind/unwind.h"

// `key` is that of a place in the file that has the serial.
static inline size_t rule_hash(uint64_t key, uint32_t serial)
{
	return (key + ((uint64_t)serial << 24)) * 0x9e3779b97f4a7c15 >> 40;
}

size_t rule_pool_readers(const struct rule_pool *pool);

// Neither ever waits: while another thread is at the same entry, they do nothing.
bool rule_pool_find(struct rule_pool *pool, uint64_t key, uint32_t serial, struct rule *ret);
void rule_pool_add(struct rule_pool *pool, uint64_t key, uint32_t serial, struct rule rule);
