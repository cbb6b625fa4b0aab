// Finds the rule for code without CFI by following its instructions until they return.
#pragma once
#include "sample/unwind/code.h"
#include "sample/unwind/rule.h"

struct rule x86_follow(struct code *code, uint64_t position, bool exact);
