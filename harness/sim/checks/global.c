#include "harness/sim/checks/global.h"

#include <sched.h>
#include <stdlib.h>

#include "harness/base/hash.h"
#include "harness/sim/borrowed.h"
#include "harness/sim/context/heap.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/streams/queue.h"

bool sim_begin_using(sim_worker *worker, sim_allocation *allocation, bool writes) {
  sim_run *run = worker->run;
  unsigned char use = SIM_UNUSED;
  if (atomic_compare_exchange_strong(&allocation->use, &use,
                                     writes ? SIM_WATCHED : SIM_ONLY_READ)) {
    allocation->next_used = atomic_exchange(&run->used, allocation);
    return writes;
  }
  if (use == SIM_ONLY_READ && writes) {
    worker->to_watch = allocation;
    sim_unwind(worker, SIM_OK);
  }
  return use == SIM_WATCHED;
}

static sim_page *add_page(sim_worker *worker, sim_allocation *allocation, uint64_t index) {
  sim_page *page = calloc(1, sizeof *page);
  if (!page) sim_out_of_memory(worker);
  page->allocation = allocation;
  page->offset = index * SIM_PAGE_BYTES;
  page->history.cells = page->cells;
  sim_page *other = NULL;
  if (!atomic_compare_exchange_strong(&allocation->pages[index], &other, page)) {
    free(page);
    return other;
  }
  page->next = atomic_exchange(&worker->run->pages, page);
  return page;
}

static size_t page_bytes(const sim_page *page) {
  uint64_t rest = page->allocation->bytes - page->offset;
  return rest < SIM_PAGE_BYTES ? rest : SIM_PAGE_BYTES;
}

static void save(sim_worker *worker, sim_page *page) {
  const sim_allocation *allocation = page->allocation;
  const size_t bytes = page_bytes(page);
  const bool is_written = allocation->page_written[page->offset / SIM_PAGE_BYTES];
  sim_page_copy *copy = page->saved = malloc(sizeof *copy + (is_written ? bytes : 2 * bytes));
  if (!copy) sim_out_of_memory(worker);
  *copy = (sim_page_copy){NULL, allocation->index, page->offset, is_written};
  memcpy(copy->data, allocation->data + page->offset, bytes);
  if (!is_written) memcpy(copy->data + bytes, allocation->written + page->offset, bytes);
}

static void restore(sim_allocation *allocation, const sim_page_copy *copy) {
  const size_t bytes = sim_bytes_in_page(copy->offset, allocation->bytes);
  memcpy(allocation->data + copy->offset, copy->data, bytes);
  allocation->page_written[copy->offset / SIM_PAGE_BYTES] = copy->was_written;
  if (!copy->was_written) memcpy(allocation->written + copy->offset, copy->data + bytes, bytes);
}

void sim_begin_undoable(sim_context *context) { context->is_undoable = true; }

void sim_drop_undo(sim_context *context) {
  context->is_undoable = false;
  while (context->undo) {
    sim_page_copy *copy = context->undo;
    context->undo = copy->next;
    free(copy);
  }
}

void sim_undo(sim_context *context) {
  for (const sim_page_copy *copy = context->undo; copy; copy = copy->next) {
    sim_allocation *allocation = context->allocations[copy->allocation];
    if (allocation) restore(allocation, copy);
  }
  for (sim_stream *stream = context->streams; stream; stream = stream->next)
    sim_forget_last_kernel(stream); /* a launch that is undone is ahead of no other */
  sim_drop_undo(context);
}

static void keep_or_free(sim_context *context, sim_page_copy *copy, bool keeps) {
  if (copy && keeps) {
    copy->next = context->undo;
    context->undo = copy;
  } else {
    free(copy);
  }
}

void sim_leave_page(sim_worker *worker) {
  if (worker->page) atomic_store_explicit(&worker->page->locked, false, memory_order_release);
  worker->page = NULL;
}

sim_page *sim_enter_page(sim_worker *worker, sim_allocation *allocation, uint64_t offset,
                         bool writes) {
  uint64_t index = offset / SIM_PAGE_BYTES;
  sim_page *page = atomic_load_explicit(&allocation->pages[index], memory_order_acquire);
  if (!page) page = add_page(worker, allocation, index);
  if (page != worker->page) {
    sim_leave_page(worker);
    while (worker->run->parallel &&
           atomic_exchange_explicit(&page->locked, true, memory_order_acquire))
      sched_yield();
    worker->page = page;
  }
  if (writes && !page->saved) save(worker, page);
  return page;
}

uint64_t sim_hash_writes(const sim_run *run) {
  uint64_t sum = 0;
  for (const sim_page *page = run->pages; page; page = page->next) {
    const uint8_t *data = page->allocation->data + page->offset;
    if (page->saved && page->allocation->base != run->grid_workspace &&
        memcmp(page->saved->data, data, page_bytes(page)) != 0)
      sum += hash_bytes(page->allocation->base + page->offset, data, page_bytes(page));
  }
  return sum;
}

void sim_end_pages(sim_run *run, bool undo) {
  sim_heap_end_launch(run->context->heap, undo);
  for (sim_page *page = atomic_exchange(&run->pages, NULL), *next = NULL; page; page = next) {
    next = page->next;
    if (undo && page->saved) restore(page->allocation, page->saved);
    if (page->saved) page->allocation->page_touched[page->offset / SIM_PAGE_BYTES] = true;
    atomic_store_explicit(&page->allocation->pages[page->offset / SIM_PAGE_BYTES], NULL,
                          memory_order_relaxed);
    keep_or_free(run->context, page->saved, !undo && run->context->is_undoable);
    free(page->history.records);
    free(page);
  }
  if (undo) return;
  for (sim_allocation *allocation = run->used; allocation; allocation = allocation->next_used)
    allocation->use = SIM_UNUSED;
}
