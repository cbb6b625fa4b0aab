// What a user can do about a file whose functions have no names.
#pragma once

// A clause to follow a colon, such as "install its package's debug symbols". `path` is the
// file's as its process saw it. The caller frees the text.
char *advice_for_unnamed(const char *path);
