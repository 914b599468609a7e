/* Notes that say where the unwritten bytes came from which kernels copied to global memory. */
#include <pthread.h>
#include <stdlib.h>

#include "harness/sim/context/context.h"

enum { MAX_NOTES = UINT16_MAX - 1, UNKNOWN_NOTE = UINT16_MAX };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* against a launch's host threads */

static uint16_t intern(sim_context *context, const char *text) {
  for (uint16_t i = 0; i < context->note_count; i++) {
    if (strcmp(context->notes[i], text) == 0) return i + 1;
  }
  if (context->note_count == MAX_NOTES) return UNKNOWN_NOTE;
  char **longer = reallocarray(context->notes, context->note_count + 1, sizeof *longer);
  if (!longer) return 0;
  context->notes = longer;
  longer[context->note_count] = strdup(text);
  return longer[context->note_count] ? ++context->note_count : 0;
}

uint16_t sim_intern_note(sim_context *context, const char *text) {
  pthread_mutex_lock(&lock);
  uint16_t note = intern(context, text);
  pthread_mutex_unlock(&lock);
  return note;
}

void sim_add_note(sim_text *text, const sim_context *context, uint16_t note) {
  pthread_mutex_lock(&lock);
  sim_text_add(text, "; %s",
               note == UNKNOWN_NOTE ? "a kernel copied it there" : context->notes[note - 1]);
  pthread_mutex_unlock(&lock);
}

void sim_free_notes(sim_context *context) {
  for (uint16_t i = 0; i < context->note_count; i++) free(context->notes[i]);
  free(context->notes);
}

sim_status sim_check_result(sim_context *context, uint64_t address, uint64_t bytes) {
  sim_allocation *allocation = NULL;
  sim_status status = sim_synchronize(context);
  if (status || !bytes || (status = sim_find_range(context, address, bytes, &allocation)))
    return status;
  uint64_t start = address - allocation->base;
  for (uint64_t at = start; allocation->has_notes && at < start + bytes; at++) {
    uint16_t note = allocation->notes[at / SIM_NOTED_BYTES];
    if (!note || allocation->page_written[at / SIM_PAGE_BYTES] ||
        allocation->written[at] == UINT8_MAX)
      continue;
    sim_refuse(context, SIM_UNINITIALIZED,
               "an unwritten value reaches the result '%.200s' (%lu bytes) at offset %lu",
               allocation->name, allocation->bytes, at);
    sim_add_note(&context->message, context, note);
    return SIM_UNINITIALIZED;
  }
  return SIM_OK;
}
