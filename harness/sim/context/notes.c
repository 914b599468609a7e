#include "harness/sim/context/notes.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* against a launch's host threads */

static uint16_t intern(sim_context *context, sim_note note) {
  for (uint16_t i = 0; i < context->note_count; i++) {
    const sim_note *known = &context->notes[i];
    if (known->members == note.members && strcmp(known->text, note.text) == 0) return i + 1;
  }
  if (context->note_count + 1 == SIM_LAST_NOTE) return SIM_LAST_NOTE;
  sim_note *longer = reallocarray(context->notes, context->note_count + 1, sizeof *longer);
  if (!longer) return 0;
  context->notes = longer;
  char *texts = malloc(strlen(note.text) + strlen(note.kernel) + 2);
  if (!texts) return 0;
  char *kernel = stpcpy(texts, note.text) + 1;
  stpcpy(kernel, note.kernel);
  note.text = texts;
  note.kernel = kernel;
  longer[context->note_count] = note;
  return ++context->note_count;
}

uint16_t sim_intern_note(sim_context *context, sim_note note) {
  pthread_mutex_lock(&lock);
  uint16_t number = intern(context, note);
  pthread_mutex_unlock(&lock);
  return number;
}

sim_note sim_find_note(const sim_context *context, uint16_t note) {
  note &= SIM_LAST_NOTE;
  if (note == SIM_LAST_NOTE) return (sim_note){.text = "a kernel copied it there"};
  pthread_mutex_lock(&lock);
  const sim_note found = context->notes[note - 1];
  pthread_mutex_unlock(&lock);
  return found;
}

void sim_add_note(sim_text *text, const sim_context *context, uint16_t note) {
  sim_text_add(text, "; %s", sim_find_note(context, note).text);
}

void sim_free_notes(sim_context *context) {
  for (uint16_t i = 0; i < context->note_count; i++) free((char *)context->notes[i].text);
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
