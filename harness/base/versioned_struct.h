/* Structs of the public headers, which grow at the end from release to release. */
#ifndef HARNESS_BASE_VERSIONED_STRUCT_H
#define HARNESS_BASE_VERSIONED_STRUCT_H

#include <stdbool.h>
#include <stddef.h>

/* Copies one of any version into today's, in which the members that it lacks are zero. False if it
 * sets one that only a later version has. */
bool versioned_struct_copy(void *known, size_t known_size, const void *given, size_t given_size);

#endif
