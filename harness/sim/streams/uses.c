#include "harness/sim/streams/uses.h"

#include <pthread.h>
#include <stdlib.h>

#include "harness/sim/checks/history.h"

enum {
  PAGE_CELLS = SIM_PAGE_BYTES / SIM_CELL_BYTES,
  PCS_FOR_A_PAGE =
      4, /* of one task and kind; further instructions share one record, with no line */
};

/* A launch's host threads only add to the lists, and read them without it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t page_count(const sim_usage *usage) { return usage->bytes / SIM_PAGE_BYTES + 1; }

static void add_usage(sim_context *context, sim_allocation *allocation) {
  const size_t name_bytes = strlen(allocation->own_name) + 1;
  sim_usage *usage = calloc(1, sizeof *usage + name_bytes);
  if (!usage) return;
  usage->next = context->usages;
  usage->link = &context->usages;
  if (usage->next) usage->next->link = &usage->next;
  usage->index = allocation->index;
  usage->base = allocation->base;
  usage->bytes = allocation->bytes + allocation->dormant_bytes;
  memcpy(usage->own_name, allocation->own_name, name_bytes);
  usage->name = allocation->name == allocation->own_name ? usage->own_name : allocation->name;
  allocation->usage = context->usages = usage;
}

sim_usage *sim_usage_of(sim_context *context, sim_allocation *allocation) {
  if (allocation->usage) return allocation->usage;
  pthread_mutex_lock(&lock);
  if (!allocation->usage) add_usage(context, allocation);
  pthread_mutex_unlock(&lock);
  return allocation->usage;
}

/* The running task's records stand first in a list. */
static sim_use *find_own(_Atomic(sim_use *) *list, const sim_work *work, uint8_t kind,
                         uint32_t *pc) {
  int count = 0;
  for (sim_use *use = *list; use && use->work == work; use = use->next) {
    if (use->kind != kind) continue;
    if (use->pc == *pc || !use->has_mask) return use;
    count++;
  }
  if (count < PCS_FOR_A_PAGE || *pc == SIM_SEVERAL_PCS) return NULL;
  *pc = SIM_SEVERAL_PCS;
  return find_own(list, work, kind, pc);
}

static sim_use *own_use(_Atomic(sim_use *) *list, sim_work *work, const sim_range_access *access,
                        bool has_mask) {
  uint32_t pc = access->pc;
  sim_use *use = find_own(list, work, access->kind, &pc);
  if (use) return use;
  pthread_mutex_lock(&lock);
  use = find_own(list, work, access->kind, &pc);
  if (!use && (use = calloc(1, sizeof *use + (has_mask ? PAGE_CELLS * sizeof *use->mask : 0)))) {
    *use = (sim_use){*list, work->new_uses, sim_keep_work(work), pc, access->kind, has_mask};
    *list = work->new_uses = use;
  }
  pthread_mutex_unlock(&lock);
  return use;
}

/* The bytes of a cell that lie in [from, to). */
static uint16_t bytes_within(uint32_t cell, uint32_t from, uint32_t to) {
  const uint32_t start = cell * SIM_CELL_BYTES;
  const uint32_t below_end = to - start < SIM_CELL_BYTES ? (1U << (to - start)) - 1 : UINT16_MAX;
  return (uint16_t)(from > start ? below_end >> (from - start) << (from - start) : below_end);
}

static bool conflicts(unsigned a, unsigned b) {
  return ((a | b) & SIM_USE_WRITES) && !(a & b & SIM_USE_ATOMIC);
}

static bool changes(const sim_range_access *access, uint64_t offset) {
  return access->stored[access->repeats ? 0 : offset - access->offset] !=
         access->allocation->data[offset];
}

/* Looks for a byte of the page's [from, to) that matters to both, and gives its offset. */
static bool find_common_byte(const sim_use *use, const sim_range_access *access, uint64_t page,
                             uint32_t from, uint32_t to, uint64_t *offset) {
  const bool may_repeat = access->stored && use->kind == SIM_USE_WRITES;
  for (uint32_t cell = from / SIM_CELL_BYTES; cell * SIM_CELL_BYTES < to; cell++) {
    unsigned common = bytes_within(cell, from, to) & (use->has_mask ? use->mask[cell] : UINT16_MAX);
    for (; common; common &= common - 1) {
      *offset = page * SIM_PAGE_BYTES + cell * SIM_CELL_BYTES + (unsigned)__builtin_ctz(common);
      if (!may_repeat || changes(access, *offset)) return true;
    }
  }
  return false;
}

static sim_stream_conflict conflict_with(const sim_work *work, const sim_use *use,
                                         uint64_t offset) {
  return (sim_stream_conflict){
      work->heard_flag ? SIM_UNCHECKED : SIM_RACE,
      work->heard_flag ? "the simulator cannot follow flags between kernels" : NULL,
      use->work,
      sim_use_name(use->kind),
      use->pc,
      offset};
}

static void check_page(sim_work *work, const sim_use *use, const sim_range_access *access,
                       uint64_t page, uint32_t from, uint32_t to, sim_stream_conflict *found) {
  for (uint64_t offset = 0; use && (!found->status || sim_is_stream_hazard(work, found));
       use = use->next) {
    const bool is_flag = use->kind & SIM_USE_PUBLISHES && access->kind & SIM_USE_ATOMIC;
    if (!(is_flag || conflicts(use->kind, access->kind)) || sim_work_follows(work, use->work) ||
        !find_common_byte(use, access, page, from, to, &offset))
      continue;
    if (is_flag) {
      work->heard_flag = true;
    } else {
      *found = conflict_with(work, use, offset);
    }
  }
}

static bool record_in_page(sim_work *work, _Atomic(sim_use *) *list, const sim_range_access *access,
                           uint32_t from, uint32_t to) {
  sim_use *use = own_use(list, work, access, to - from < SIM_PAGE_BYTES);
  if (!use) return false;
  for (uint32_t cell = from / SIM_CELL_BYTES; use->has_mask && cell * SIM_CELL_BYTES < to; cell++) {
    const uint16_t bytes = bytes_within(cell, from, to);
    if (bytes == UINT16_MAX) {
      __atomic_store_n(&use->mask[cell], bytes, __ATOMIC_RELAXED);
    } else if (bytes & ~__atomic_load_n(&use->mask[cell], __ATOMIC_RELAXED)) {
      __atomic_fetch_or(&use->mask[cell], bytes, __ATOMIC_RELAXED);
    }
  }
  return true;
}

static bool has_pages(const sim_usage *usage) {
  return __atomic_load_n(&usage->pages, __ATOMIC_ACQUIRE) != NULL;
}

static bool add_pages(sim_usage *usage) {
  pthread_mutex_lock(&lock);
  if (!usage->pages)
    __atomic_store_n(&usage->pages, calloc(page_count(usage), sizeof *usage->pages),
                     __ATOMIC_RELEASE);
  pthread_mutex_unlock(&lock);
  return has_pages(usage);
}

static void note_bytes(sim_work *work, sim_usage *usage, const sim_range_access *access,
                       sim_stream_conflict *found) {
  for (uint64_t at = access->offset, end = at + access->bytes; at < end;) {
    const uint64_t page = at / SIM_PAGE_BYTES;
    const uint32_t from = at % SIM_PAGE_BYTES;
    const uint32_t to = from + (uint32_t)sim_bytes_in_page(at, end);
    check_page(work, usage->pages[page], access, page, from, to, found);
    if (work->records && !record_in_page(work, &usage->pages[page], access, from, to))
      found->status = SIM_NO_MEMORY;
    at += to - from;
  }
}

static sim_stream_conflict check_whole(const sim_work *work, const sim_usage *usage,
                                       const sim_range_access *access) {
  if (usage->allocator && !sim_work_follows(work, usage->allocator)) {
    return (sim_stream_conflict){SIM_RACE,        NULL,          usage->allocator, "allocation",
                                 SIM_SEVERAL_PCS, access->offset};
  }
  for (const sim_use *use = usage->rough; use; use = use->next) {
    if (!conflicts(use->kind, access->kind) || sim_work_follows(work, use->work)) continue;
    return (sim_stream_conflict){SIM_UNCHECKED,
                                 "the simulator did not foresee that both use this memory, since "
                                 "no parameter points into it, and kept no record of the bytes",
                                 use->work,
                                 sim_use_name(use->kind),
                                 SIM_SEVERAL_PCS,
                                 access->offset};
  }
  return (sim_stream_conflict){0};
}

sim_stream_conflict sim_note_use(sim_context *context, const sim_range_access *access) {
  static const sim_stream_conflict no_memory = {.status = SIM_NO_MEMORY};
  sim_work *work = context->work;
  sim_allocation *allocation = access->allocation;
  sim_usage *usage = sim_usage_of(context, allocation);
  if (!usage) return no_memory;
  if (allocation->on_host && access->kind & SIM_USE_WRITES && !work->wrote_host)
    work->wrote_host = true;
  sim_stream_conflict found = check_whole(work, usage, access);
  const bool by_bytes =
      has_pages(usage) ||
      (work->records && (!sim_work_is_observed(work) || sim_has_other_users(context, allocation)));
  if (by_bytes) {
    if (!has_pages(usage) && !add_pages(usage)) return no_memory;
    note_bytes(work, usage, access, &found);
    return found;
  }
  if (work->records && !own_use(&usage->rough, work, access, false)) return no_memory;
  if (!found.status) usage->done_for[access->kind] = work->at.serial;
  return found;
}

sim_stream_conflict sim_find_any_use(const sim_context *context, const sim_usage *usage) {
  const sim_work *work = context->work;
  const sim_stream_conflict found = check_whole(work, usage, &(sim_range_access){0});
  if (found.status == SIM_RACE) return found;
  for (const sim_use *use = usage->rough; use; use = use->next) {
    if (!sim_work_follows(work, use->work)) return conflict_with(work, use, 0);
  }
  for (size_t page = 0; usage->pages && page < page_count(usage); page++) {
    for (const sim_use *use = usage->pages[page]; use; use = use->next) {
      if (!sim_work_follows(work, use->work)) return conflict_with(work, use, 0);
    }
  }
  return (sim_stream_conflict){0};
}

static sim_use *free_use(sim_use *use) {
  sim_use *next = use->next;
  sim_drop_work(use->work);
  free(use);
  return next;
}

static bool is_empty(const sim_use *use) {
  unsigned left = 0;
  for (int cell = 0; cell < PAGE_CELLS; cell++) left |= use->mask[cell];
  return !left;
}

/* Returns whether anything is left of the older use. The newer has only cells in [first, end). */
static bool subtract(sim_use *older, const sim_use *newer, int first, int end) {
  if (!newer->has_mask || !older->has_mask) return newer->has_mask;
  unsigned removed = 0;
  for (int cell = first; cell < end; cell++) {
    removed |= older->mask[cell] & newer->mask[cell];
    older->mask[cell] &= ~newer->mask[cell];
  }
  return !removed || !is_empty(older);
}

void sim_replace_older_uses(sim_work *work) {
  for (sim_use *newer = work->new_uses; newer; newer = newer->next_new) {
    int first = 0;
    int end = newer->has_mask && newer->next ? PAGE_CELLS : 0;
    while (first < end && !newer->mask[first]) first++;
    while (first < end && !newer->mask[end - 1]) end--;
    for (sim_use **link = &newer->next; *link;) {
      sim_use *older = *link;
      if (older->work != work && older->kind == newer->kind &&
          sim_work_follows(work, older->work) && !subtract(older, newer, first, end)) {
        *link = free_use(older);
      } else {
        link = &older->next;
      }
    }
  }
}

static void free_uses(sim_use *use) {
  while (use) use = free_use(use);
}

void sim_forget_usage(sim_context *context, sim_usage *usage) {
  *usage->link = usage->next;
  if (usage->next) usage->next->link = usage->link;
  sim_allocation *allocation = context->allocations[usage->index];
  if (allocation && allocation->usage == usage) allocation->usage = NULL;
  for (size_t page = 0; usage->pages && page < page_count(usage); page++)
    free_uses(usage->pages[page]);
  free_uses(usage->rough);
  sim_drop_work(usage->allocator);
  sim_drop_work(usage->freer);
  free(usage->pages);
  free(usage);
}

void sim_forget_uses(sim_context *context) {
  sim_show_host(context, NULL);
  for (sim_usage *usage = context->usages, *next = NULL; usage; usage = next) {
    next = usage->next;
    sim_forget_usage(context, usage);
  }
  context->users_of_any_memory = 0;
}
