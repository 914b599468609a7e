/* Which elements of a region are written. */
#include <sys/param.h>

#include "harness/sim/borrowed/runs.h"
#include "harness/sim/context/findings.h"
#include "harness/sim/context/notes.h"

static void mark_unwritten(sim_allocation *buffer, uint64_t offset, uint64_t bytes) {
  for (uint64_t end = offset + bytes, step = 0; offset < end; offset += step) {
    step = sim_bytes_in_page(offset, end);
    if (!buffer->page_touched[offset / SIM_PAGE_BYTES]) continue;
    sim_track_each_byte(buffer, offset);
    memset(buffer->written + offset, 0, step);
    /* No kernel has stored these bytes. A note that other bytes share stays. */
    for (uint64_t cell = howmany(offset, SIM_NOTED_BYTES);
         buffer->has_notes && MIN((cell + 1) * SIM_NOTED_BYTES, buffer->bytes) <= offset + step &&
         cell * SIM_NOTED_BYTES < offset + step;
         cell++)
      buffer->notes[cell] = 0;
  }
}

/* The element of the current run that holds the byte. */
static int64_t element_at(const sim_runs *runs, uint64_t offset) {
  return runs->first_element + (int64_t)((offset - runs->offset) / (runs->bytes / runs->elements));
}

/* Goes on to the first such byte, and returns whether there is one. */
static bool seek_byte(sim_runs *runs, bool unwritten, uint64_t *offset) {
  while (sim_next_run(runs)) {
    *offset = sim_find_byte(runs->buffer, runs->offset, runs->offset + runs->bytes, unwritten);
    if (*offset < runs->offset + runs->bytes) return true;
  }
  return false;
}

/* Leaves `runs` at the first such byte in row-major order, or with no buffer if there is none. That
 * is the usual answer, so it is sought in the quickest order first. */
static sim_status find_first(sim_context *context, const sim_region *region, bool unwritten,
                             sim_runs *runs, uint64_t *offset) {
  const sim_status status = sim_start_runs(context, region, SIM_ANY_ORDER, runs);
  if (status || !seek_byte(runs, unwritten, offset) ||
      sim_start_runs(context, region, SIM_ROW_MAJOR, runs) || !seek_byte(runs, unwritten, offset))
    runs->buffer = NULL;
  return status;
}

sim_status sim_mark_region(sim_context *context, const sim_region *region, sim_contents contents) {
  sim_runs runs;
  const sim_status status = sim_start_runs(context, region, SIM_ANY_ORDER, &runs);
  while (!status && sim_next_run(&runs)) {
    (contents == SIM_WRITTEN ? sim_mark_written : mark_unwritten)(runs.buffer, runs.offset,
                                                                  runs.bytes);
    if (contents == SIM_POISONED) memset(runs.buffer->data + runs.offset, UINT8_MAX, runs.bytes);
  }
  return status;
}

sim_status sim_find_element(sim_context *context, const sim_region *region, bool unwritten,
                            int64_t *index) {
  sim_runs runs;
  uint64_t offset = 0;
  const sim_status status = find_first(context, region, unwritten, &runs, &offset);
  *index = runs.buffer ? element_at(&runs, offset) : -1;
  return status;
}

static bool have_one_shape(const sim_region *a, const sim_region *b) {
  return a->element_bytes == b->element_bytes && a->rank == b->rank &&
         (!a->rank || memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0);
}

sim_status sim_copy_state(sim_context *context, const sim_region *target,
                          const sim_region *source) {
  sim_runs to;
  sim_runs from;
  uint64_t first = 0;
  const sim_status status = sim_start_runs(context, target, SIM_ROW_MAJOR, &to)
                                ?: find_first(context, source, true, &from, &first);
  if (status) return status;
  if (!have_one_shape(target, source))
    return sim_refuse(context, SIM_INVALID, "the two regions differ in shape or element size");
  if (!from.buffer) return sim_mark_region(context, target, SIM_WRITTEN);
  (void)sim_start_runs(context, source, SIM_ROW_MAJOR, &from);
  /* Both runs are whole inner dimensions, so the shorter divides the longer. */
  const uint64_t step = MIN(to.bytes, from.bytes);
  for (uint64_t done = 0;; done += step) {
    if (done % to.bytes == 0 && !sim_next_run(&to)) return SIM_OK;
    if (done % from.bytes == 0) (void)sim_next_run(&from);
    sim_copy_written(to.buffer, to.offset + done % to.bytes, from.buffer,
                     from.offset + done % from.bytes, step);
  }
}

sim_status sim_read_mask(sim_context *context, const sim_region *region, uint8_t *mask) {
  sim_runs runs;
  const sim_status status = sim_start_runs(context, region, SIM_ROW_MAJOR, &runs);
  while (!status && sim_next_run(&runs)) {
    const uint64_t end = runs.offset + runs.bytes;
    memset(mask + runs.first_element, false, runs.elements);
    for (uint64_t at = runs.offset; (at = sim_find_byte(runs.buffer, at, end, true)) < end;) {
      const int64_t first = element_at(&runs, at);
      at = sim_find_byte(runs.buffer, at + 1, end, false);
      memset(mask + first, true, element_at(&runs, at - 1) - first + 1);
    }
  }
  return status;
}

sim_status sim_write_mask(sim_context *context, const sim_region *region, const uint8_t *mask) {
  sim_runs runs;
  const sim_status status = sim_start_runs(context, region, SIM_ROW_MAJOR, &runs);
  while (!status && sim_next_run(&runs)) {
    const uint8_t *own = mask + runs.first_element;
    for (int64_t first = 0, end = 0; first < runs.elements; first = end) {
      while (end < runs.elements && !own[end] == !own[first]) end++;
      (own[first] ? mark_unwritten : sim_mark_written)(runs.buffer,
                                                       runs.offset + first * region->element_bytes,
                                                       (end - first) * region->element_bytes);
    }
  }
  return status;
}

static uint16_t note_at(const sim_allocation *buffer, uint64_t offset) {
  return buffer->has_notes ? buffer->notes[offset / SIM_NOTED_BYTES] : 0;
}

static sim_status report_element(sim_context *context, const sim_region *region,
                                 const sim_runs *runs, uint64_t offset, const char *reader) {
  int64_t index[SIM_REGION_RANK];
  for (int64_t i = region->rank - 1, rest = element_at(runs, offset); i >= 0;
       rest /= region->shape[i--])
    index[i] = rest % region->shape[i];
  sim_text *text = &context->message;
  sim_text_clear(text);
  sim_text_add(text, "%.200s reads an unwritten value", reader);
  for (int i = 0; i < region->rank; i++)
    sim_text_add(text, "%s%ld%s", i ? ", " : " at index [", index[i],
                 i + 1 == region->rank ? "]" : "");
  sim_text_add(text, ", in '%.200s' (%lu bytes) at offset %lu", runs->buffer->name,
               runs->buffer->bytes, offset);
  const uint16_t note = note_at(runs->buffer, offset);
  if (!note) return SIM_UNINITIALIZED;
  sim_add_note(text, context, note);
  const char *kernel = sim_find_note(context, note).kernel;
  if (kernel && !context->faulted_kernel) context->faulted_kernel = strdup(kernel);
  return SIM_UNINITIALIZED;
}

sim_status sim_require_written(sim_context *context, const sim_region *region, const char *reader) {
  sim_runs runs;
  uint64_t offset = 0;
  const sim_status status = find_first(context, region, true, &runs, &offset);
  return runs.buffer ? report_element(context, region, &runs, offset, reader) : status;
}

sim_status sim_hand_over_region(sim_context *context, const sim_region *region) {
  sim_runs runs;
  uint64_t first = 0;
  sim_status status = find_first(context, region, true, &runs, &first);
  if (!runs.buffer) return status;
  do {
    const uint64_t end = runs.offset + runs.bytes;
    for (uint64_t at = runs.offset; at < end; at++) {
      if (runs.buffer->page_written[at / SIM_PAGE_BYTES] || runs.buffer->written[at] == UINT8_MAX)
        continue;
      runs.buffer->data[at] |= (uint8_t)~runs.buffer->written[at];
      if (!status && note_at(runs.buffer, at))
        status = report_element(context, region, &runs, at, "the host");
    }
  } while (sim_next_run(&runs));
  return status;
}
