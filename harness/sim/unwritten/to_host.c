#include "harness/sim/unwritten/to_host.h"

#include "harness/sim/context/findings.h"
#include "harness/sim/context/notes.h"
#include "harness/sim/unwritten/gaps.h"

static bool is_suppressed(sim_context *context, const sim_note *note) {
  const uint32_t matched =
      sim_suppressions_for(&context->config, note->suppressions, SIM_UNINITIALIZED, true);
  sim_announce_suppressed(context, matched, SIM_UNINITIALIZED, note->kernel);
  return matched;
}

static sim_status judge_range(sim_context *context, const sim_allocation *memory, uint64_t offset,
                              uint64_t bytes) {
  const sim_gap gap = sim_worst_gap(context, memory, offset, bytes);
  if (gap.verdict == SIM_GAP_IS_PADDING) return SIM_OK;
  const sim_note note = sim_find_note(context, memory->notes[gap.start / SIM_NOTED_BYTES]);
  const bool is_doubtful = gap.verdict == SIM_GAP_IS_DOUBTFUL;
  if (is_doubtful && is_suppressed(context, &note)) return SIM_OK;
  sim_text text;
  sim_text_clear(&text);
  sim_text_add(&text,
               "an unwritten value reaches the host in %lu bytes of '%.200s' (%lu bytes) at offset "
               "%lu, which %s; %s",
               gap.end - gap.start, memory->name, memory->bytes, gap.start,
               is_doubtful ? "is right only if they are an unused part of a struct"
                           : "do not look like a struct's padding",
               note.text);
  if (is_doubtful && !context->config.pedantic) {
    const uint64_t place = sim_finding_key(SIM_UNINITIALIZED, note.text, 0); /* unlike any line */
    sim_announce(
        context, sim_finding_key(SIM_UNINITIALIZED, note.kernel, place),
        &(sim_finding){.kind = SIM_UNINITIALIZED, .kernel = note.kernel, .message = text.chars});
    return SIM_OK;
  }
  if (note.kernel && !context->faulted_kernel) context->faulted_kernel = strdup(note.kernel);
  return sim_context_fault(context, SIM_UNINITIALIZED, "%s", text.chars);
}

sim_status sim_hand_to_host(sim_context *context, uint8_t *copy, const sim_allocation *source,
                            uint64_t offset, uint64_t bytes) {
  for (uint64_t at = offset, step = 0; at < offset + bytes; at += step, copy += step) {
    step = sim_bytes_in_page(at, offset + bytes);
    if (source->page_written[at / SIM_PAGE_BYTES]) continue;
    if (source->page_touched[at / SIM_PAGE_BYTES]) {
      for (uint64_t i = 0; i < step; i++) copy[i] |= (uint8_t)~source->written[at + i];
    } else {
      memset(copy, UINT8_MAX, step);
    }
  }
  return judge_range(context, source, offset, bytes);
}

sim_status sim_settle_host_memory(sim_context *context, sim_status status) {
  for (sim_allocation *memory = context->host_allocations; memory; memory = memory->next_on_host) {
    if (!memory->has_notes) continue;
    if (!status) status = judge_range(context, memory, 0, memory->bytes);
    sim_mark_written(memory, 0, memory->bytes);
    memory->has_notes = false;
  }
  return status;
}
