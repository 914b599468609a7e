#include "kernels/common/launch_plan.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Release 0.1.0 compiled an hr_plan_add into its plugins that checks nothing, and these structs'
 * sizes with it. */
_Static_assert(sizeof(hr_launch) == 9784 && sizeof(hr_plan) == 39232, "these two cannot grow");

enum { ROOM_FOR_LAUNCHES = 4096, GUARD_BYTES = 64 << 10 };

#define INVALID(self, ...) \
  ((self)->invalid = true, hr_refuse(&(self)->why_invalid, HR_FAILED, __VA_ARGS__))

bool launch_attributes_read(const hr_launch_attributes *given, hr_launch_attributes *known,
                            hr_reason *reason) {
  if (given->size < sizeof given->size) {
    hr_refuse(reason, HR_FAILED, "the attributes' size is not sizeof(hr_launch_attributes)");
    return false;
  }
  *known = (hr_launch_attributes){0};
  memcpy(known, given, given->size < sizeof *known ? given->size : sizeof *known);
  known->size = sizeof *known;
  for (size_t at = sizeof *known; at < given->size; at++) {
    if (!((const char *)given)[at]) continue;
    hr_refuse(reason, HR_FAILED, "a launch has an attribute that needs a later Headroom");
    return false;
  }
  return true;
}

static bool make_room(launch_plan *self) {
  if (self->launch_count < self->capacity) return true;
  const int capacity = 2 * self->capacity + 4;
  planned_launch **launches = reallocarray(self->launches, capacity, sizeof *launches);
  if (!launches) return false;
  self->launches = launches;
  self->capacity = capacity;
  return true;
}

static hr_launch *add(hr_builder *builder) {
  static _Thread_local planned_launch discarded;
  launch_plan *self = launch_plan_of(builder);
  planned_launch *added = make_room(self) ? malloc(sizeof *added) : NULL;
  if (!added) {
    INVALID(self, "the host ran out of memory after %d launches", self->launch_count);
    return &discarded.launch;
  }
  added->attributes = (hr_launch_attributes){.size = sizeof added->attributes};
  self->launches[self->launch_count++] = added;
  return &added->launch;
}

static void set_attributes(hr_builder *builder, hr_launch *launch,
                           const hr_launch_attributes *attributes) {
  launch_plan *self = launch_plan_of(builder);
  if (self->invalid) return;
  for (int i = self->launch_count - 1; i >= 0; i--) {
    planned_launch *own = self->launches[i];
    if (&own->launch != launch) continue;
    self->invalid = !launch_attributes_read(attributes, &own->attributes, &self->why_invalid);
    return;
  }
  INVALID(self, "it sets the attributes of a launch that hr_builder_add did not return");
}

static void set_workspace(hr_builder *builder, uint64_t bytes, uint64_t zeroed_bytes) {
  launch_plan_of(builder)->workspace_bytes = bytes;
  launch_plan_of(builder)->zeroed_bytes = zeroed_bytes;
}

static void set_tile(hr_builder *builder, const char *format, va_list arguments) {
  launch_plan *self = launch_plan_of(builder);
  vsnprintf(self->tile, sizeof self->tile, format, arguments);
}

static void copy_fixed_plan(launch_plan *self, const hr_plan *fixed) {
  if (fixed->launch_count < 0 || fixed->launch_count > HR_MAX_LAUNCHES) {
    INVALID(self, "its plan has %d launches; the limit is %d, and hr_kernel's `build` has none",
            fixed->launch_count, HR_MAX_LAUNCHES);
    return;
  }
  hr_builder_set_tile(&self->builder, "%.*s", (int)sizeof fixed->tile, fixed->tile);
  set_workspace(&self->builder, fixed->workspace_bytes, fixed->zeroed_bytes);
  for (int i = 0; i < fixed->launch_count; i++) *add(&self->builder) = fixed->launches[i];
}

/* The pages after the room of the `plan` that this thread is in, and the way back from it. */
static _Thread_local uintptr_t guard;
static _Thread_local sigjmp_buf on_overflow;
static struct sigaction earlier_action;

static void on_bad_address(int number, siginfo_t *info, void *unused) {
  const bool by_access = info->si_code > 0;
  (void)unused;
  if (by_access && guard && (uintptr_t)info->si_addr - guard < GUARD_BYTES)
    siglongjmp(on_overflow, 1);
  sigaction(number, &earlier_action, NULL);
  if (!by_access) raise(number); /* an access is simply tried again */
}

void launch_plan_catch_overflows(void) {
  const struct sigaction action = {.sa_sigaction = on_bad_address,
                                   .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
  sigaction(SIGSEGV, &action, &earlier_action);
}

static hr_status fill_fixed_plan(launch_plan *self, const hr_kernel *kernel, const void *problem,
                                 const hr_limits *limits, hr_address workspace, hr_plan *fixed,
                                 hr_reason *reason) {
  if (sigsetjmp(on_overflow, 0)) {
    INVALID(self,
            "its plan has over %d launches; the limit is %d, and hr_kernel's `build` has none",
            ROOM_FOR_LAUNCHES, HR_MAX_LAUNCHES);
    return HR_OK;
  }
  const hr_status status = kernel->plan(kernel, problem, limits, workspace, fixed, reason);
  if (status == HR_OK) copy_fixed_plan(self, fixed);
  return status;
}

/* A plugin of release 0.1.0 writes its surplus launches past the end of the hr_plan. So that gets a
 * mapping of its own, with room for them, and then pages that stop even more from doing harm. */
static hr_status call_plan(launch_plan *self, const hr_kernel *kernel, const void *problem,
                           const hr_limits *limits, hr_address workspace, hr_reason *reason) {
  const size_t room = offsetof(hr_plan, launches) + ROOM_FOR_LAUNCHES * sizeof(hr_launch);
  hr_plan *fixed = mmap(NULL, room + GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  hr_status status = HR_OK;
  if (fixed != MAP_FAILED && mprotect(fixed, room, PROT_READ | PROT_WRITE) == 0) {
    madvise(fixed, room, MADV_NOHUGEPAGE); /* clearing one would take longer than any plan */
    fixed->size = sizeof *fixed;
    guard = (uintptr_t)fixed + room;
    status = fill_fixed_plan(self, kernel, problem, limits, workspace, fixed, reason);
    guard = 0;
  } else {
    INVALID(self, "the host ran out of memory");
  }
  if (fixed != MAP_FAILED) munmap(fixed, room + GUARD_BYTES);
  return status;
}

static void check_launches(launch_plan *self) {
  for (int i = 0; i < self->launch_count && !self->invalid; i++) {
    const hr_launch *launch = &self->launches[i]->launch;
    if (!launch->image || !launch->entry) INVALID(self, "launch %d has no image or no entry", i);
  }
}

static bool has_build(const hr_kernel *kernel) { return HR_HAS(kernel, build) && kernel->build; }

bool launch_plan_offered(const hr_kernel *kernel) { return has_build(kernel) || kernel->plan; }

hr_status launch_plan_make(launch_plan *self, const hr_kernel *kernel, const void *problem,
                           const hr_limits *limits, hr_address workspace, hr_reason *reason) {
  *self =
      (launch_plan){.builder = {sizeof(hr_builder), add, set_attributes, set_workspace, set_tile}};
  const hr_status status =
      has_build(kernel) ? kernel->build(kernel, problem, limits, workspace, &self->builder, reason)
                        : call_plan(self, kernel, problem, limits, workspace, reason);
  if (status != HR_OK) {
    self->invalid = false;
    return status;
  }
  check_launches(self);
  if (self->invalid) *reason = self->why_invalid;
  return self->invalid ? HR_FAILED : HR_OK;
}

void launch_plan_free(launch_plan *self) {
  while (self->launch_count > 0) free(self->launches[--self->launch_count]);
  free(self->launches);
  self->launches = NULL;
  self->capacity = 0;
}

hr_status launch_plan_enqueue(const hr_kernel *kernel, const void *problem, hr_device *device,
                              hr_address workspace, hr_stream stream, hr_reason *reason) {
  launch_plan plan;
  hr_status status = launch_plan_make(&plan, kernel, problem, device->limits, workspace, reason);
  if (status == HR_OK && plan.zeroed_bytes)
    status = device->fill(device, stream, workspace, 0, plan.zeroed_bytes);
  for (int i = 0; status == HR_OK && i < plan.launch_count; i++) {
    const planned_launch *next = plan.launches[i];
    status = device->launch_with(device, stream, &next->launch, &next->attributes);
  }
  launch_plan_free(&plan);
  return status;
}
