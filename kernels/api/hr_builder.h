/* What a kernel's `build` writes its plan into: any number of launches, which run in that order.
 *
 * The plan itself is hidden. The struct holds only calls, so that a plugin links with nothing. No
 * call fails: the harness reports a plan that it cannot take once `build` has returned. */
#ifndef HR_BUILDER_H
#define HR_BUILDER_H

#include "hr_launch.h"
#include "hr_status.h"

typedef struct hr_builder hr_builder;

struct hr_builder {
  size_t size;
  hr_launch *(*add)(hr_builder *self);
  void (*set_attributes)(hr_builder *self, hr_launch *launch,
                         const hr_launch_attributes *attributes);
  void (*set_workspace)(hr_builder *self, uint64_t bytes, uint64_t zeroed_bytes);
  void (*set_tile)(hr_builder *self, const char *format, va_list arguments);
};

/* Returns the next launch, one-dimensional and with no arguments yet. It stays valid until `build`
 * returns. A plan has none where there is nothing to compute. */
static inline hr_launch *hr_builder_add(hr_builder *builder, const hr_image *image,
                                        const char *entry, uint32_t blocks, uint32_t threads,
                                        uint32_t shared_bytes) {
  hr_launch *launch = builder->add(builder);
  hr_launch_init(launch, image, entry, blocks, threads, shared_bytes);
  return launch;
}

/* Replaces the attributes of a launch that hr_builder_add returned. This fills in their `size`. */
static inline void hr_builder_set_attributes(hr_builder *builder, hr_launch *launch,
                                             hr_launch_attributes attributes) {
  attributes.size = sizeof attributes;
  builder->set_attributes(builder, launch, &attributes);
}

/* The first `zeroed_bytes` of the workspace are cleared before the launches. */
static inline void hr_builder_set_workspace(hr_builder *builder, uint64_t bytes,
                                            uint64_t zeroed_bytes) {
  builder->set_workspace(builder, bytes, zeroed_bytes);
}

/* Describes the plan for people, such as "128x64, 4 warps". Results keep 63 bytes of it. */
__attribute__((format(printf, 2, 3))) static inline void hr_builder_set_tile(hr_builder *builder,
                                                                             const char *format,
                                                                             ...) {
  va_list arguments;
  va_start(arguments, format);
  builder->set_tile(builder, format, arguments);
  va_end(arguments);
}

#endif
