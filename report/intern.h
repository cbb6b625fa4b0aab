// Interning into a plain vector, for entries that outlive the index that finds them. An item's key
// runs from its start through the member `last_key`, and must span no padding.
#pragma once
#include "base/table.h"

#define key_size(item, last_key) \
	(offsetof(__typeof__(*(item)), last_key) + sizeof((item)->last_key))

#define vec_probe(vec, index, hash, item, last_key) \
	hash_index_probe(index, hash,               \
			 (vec)->items &&            \
				 !memcmp(&(vec)->items[id], item, key_size(item, last_key)))

// The id of the entry with the key of `*item`, or NO_ID.
#define vec_find(vec, index, item, last_key)                                                      \
	({                                                                                        \
		uint32_t hash_ = hash_bytes(item, key_size(item, last_key));                      \
		(index)->slots ? vec_probe(vec, index, hash_, item, last_key)->entry - 1 : NO_ID; \
	})

// The same, but appends `*item` if there is none.
#define vec_intern(vec, index, item, last_key)                                           \
	({                                                                               \
		hash_index_reserve(index, (vec)->len);                                   \
		uint32_t hash_ = hash_bytes(item, key_size(item, last_key));             \
		struct hash_slot *found_ = vec_probe(vec, index, hash_, item, last_key); \
		if (!found_->entry) {                                                    \
			vec_push(vec, *(item));                                          \
			*found_ = (struct hash_slot){hash_, (uint32_t)(vec)->len};       \
		}                                                                        \
		found_->entry - 1;                                                       \
	})

// Starts the load that either would first wait for.
#define vec_prefetch(index, item, last_key) \
	__builtin_prefetch(hash_index_first_slot(index, hash_bytes(item, key_size(item, last_key))))

// Lengthens a vector of ids with NO_ID.
#define vec_pad_ids(vec, length)                                                              \
	({                                                                                    \
		size_t missing_ = (length) - (vec)->len;                                      \
		if (missing_)                                                                 \
			memset(vec_extend(vec, missing_), 0xff, missing_ * sizeof(uint32_t)); \
	})
