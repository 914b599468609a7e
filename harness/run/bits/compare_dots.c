/* Runs recorded and seeded dot products, and reports the results whose bits differ. */
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/run/bits/compare.h"
#include "harness/run/bits/seeded.h"

enum { SEEDED_ROWS = 1024, EXAMPLES = 4 };

typedef struct {
  const char *name; /* a file's, or a seeded kind's */
  bool seeded;
  const tensor_instruction *instruction;
  const dot_product *dots;
  int count;
} batch;

typedef struct {
  const char *source; /* a device's id, or "recording" */
  const uint32_t *bits;
} results;

typedef struct {
  char text[384];
} batch_label;

static batch_label label_of(const batch *of) {
  const instruction_label name = instruction_name(of->instruction);
  batch_label label;
  TEXT_SET(label.text, "%s%s, %s %s into %s", of->seeded ? "seeded " : "", of->name, name.text,
           of->instruction->input->name, of->instruction->accumulator->name);
  return label;
}

static void set_hex(json_object *object, const char *key, uint32_t bits, int bytes) {
  const bits_hex hex = bits_to_hex(bits, bytes);
  json_set_text(object, key, hex.text);
}

static json_object *factors_json(const tensor_instruction *instruction, const uint8_t *factors) {
  json_object *list = json_object_new_array();
  for (int k = 0; k < instruction->k; k++) {
    const bits_hex hex =
        bits_to_hex(dot_get(factors, instruction->input, k), instruction->input->bytes);
    json_object_array_add(list, json_object_new_string(hex.text));
  }
  return list;
}

/* It has the operands too, so that the model can be mended after the card is gone. */
static json_object *example_json(const batch *of, int row, results left, results right) {
  const int bytes = of->instruction->accumulator->bytes;
  json_object *example = json_object_new_object();
  json_set_integer(example, "row", row);
  set_hex(example, "bits", left.bits[row], bytes);
  set_hex(example, "against_bits", right.bits[row], bytes);
  json_object_object_add(example, "a", factors_json(of->instruction, of->dots[row].a));
  json_object_object_add(example, "b", factors_json(of->instruction, of->dots[row].b));
  set_hex(example, "c", of->dots[row].c, bytes);
  return example;
}

static void print_count(const bits_report *report, const batch *of, int differing, const char *left,
                        const char *right) {
  const batch_label label = label_of(of);
  bits_print(report, "%5d of %5d differ  %s against %s: %s", differing, of->count, left, right,
             label.text);
}

/* Returns whether all agree. Seeded batches are many, and are printed only where they do not. */
static bool compare(const batch *of, results left, results right, bits_report *report) {
  json_object *first = json_object_new_array();
  int differing = 0;
  for (int row = 0; row < of->count; row++) {
    if (left.bits[row] != right.bits[row] && differing++ < EXAMPLES)
      json_object_array_add(first, example_json(of, row, left, right));
  }
  if (differing || !of->seeded) print_count(report, of, differing, left.source, right.source);
  for (size_t i = 0; i < json_object_array_length(first); i++) {
    json_object *example = json_object_array_get_idx(first, i);
    bits_print(report, "      row %s: %s against %s", json_get_text(example, "row"),
               json_get_text(example, "bits"), json_get_text(example, "against_bits"));
  }
  const instruction_label name = instruction_name(of->instruction);
  json_object *entry = json_object_new_object();
  json_set_text(entry, "file", of->seeded ? NULL : of->name);
  json_set_text(entry, "seeded", of->seeded ? of->name : NULL);
  json_set_text(entry, "instruction", name.text);
  json_set_text(entry, "input", of->instruction->input->name);
  json_set_text(entry, "accumulator", of->instruction->accumulator->name);
  json_set_text(entry, "device", left.source);
  json_set_text(entry, "against", right.source);
  json_set_integer(entry, "results", of->count);
  json_set_integer(entry, "differing", differing);
  json_object_object_add(entry, "first", first);
  json_object_array_add(report->dot_products, entry);
  report->results += of->count;
  report->differing_results += differing;
  return !differing;
}

/* The caller frees the bits. They are NULL after a failure, which is reported here. */
static results compute(device *on, const batch *of, bits_report *report) {
  const batch_label label = label_of(of);
  const char *id = on->info.identity.id;
  uint32_t *bits = calloc(of->count, sizeof *bits);
  if (bits && dot_run(on, of->instruction, of->dots, of->count, bits)) return (results){id, bits};
  if (bits) {
    bits_add_outcome(report, id, label.text, &on->failure);
  } else {
    bits_add_not_run(report, id, label.text, "the host ran out of memory");
  }
  free(bits);
  return (results){0};
}

/* `recorded` may be NULL. Returns whether the card ran, and agrees with the simulator. */
static bool run_batch(const bits_devices *devices, const batch *of, const uint32_t *recorded,
                      bits_report *report) {
  const results on_record = {"recording", recorded};
  const results card =
      devices->card.device ? compute(devices->card.device, of, report) : (results){0};
  const results simulated = compute(devices->simulator.device, of, report);
  const bool agree = card.bits && simulated.bits && compare(of, card, simulated, report);
  if (recorded && card.bits) compare(of, card, on_record, report);
  if (recorded && simulated.bits) compare(of, simulated, on_record, report);
  free((void *)card.bits);
  free((void *)simulated.bits);
  return agree;
}

static bool takes(const tensor_instruction *instruction, const recording *given, int cc) {
  return instruction_runs_on(instruction, cc) && instruction->input == given->input &&
         instruction->accumulator == given->accumulator && instruction->k >= given->k;
}

/* The deepest instruction of the recording's family, which its operands were padded for. */
static const tensor_instruction *recorded_with(const recording *given) {
  const tensor_instruction *found = NULL;
  for (int i = 0; i < tensor_instruction_count; i++) {
    const tensor_instruction *candidate = &tensor_instructions[i];
    if (candidate->family == given->family && takes(candidate, given, given->cc) &&
        (!found || candidate->k > found->k)) {
      found = candidate;
    }
  }
  return found;
}

static batch_label label_recording(const recording *given) {
  batch_label label;
  TEXT_SET(label.text, "%s, %s into %s", given->file, given->input->name, given->accumulator->name);
  return label;
}

void compare_name_unused(const recording_list *recordings, const device_list *devices,
                         bits_report *report) {
  for (int i = 0; i < recordings->count; i++) {
    const recording *given = &recordings->items[i];
    if (*given->not_understood) {
      bits_add_not_run(report, NULL, given->file, given->not_understood);
      continue;
    }
    bool used = false;
    for (int j = 0; j < devices->count; j++)
      used |= !devices->items[j].limits.simulated || devices->items[j].limits.cc == given->cc;
    if (used) continue;
    device_info simulator;
    char reason[128];
    TEXT_SET(reason, "it is of compute capability %d.%d, which %s", given->cc / 10, given->cc % 10,
             catalog_simulated(given->cc, &simulator) ? "--device does not name"
                                                      : "the simulator does not have");
    const batch_label label = label_recording(given);
    bits_add_skipped(report, NULL, label.text, reason);
  }
}

static bool is_usable(const bits_devices *devices) {
  return !devices->card.device || !devices->card.device->poisoned;
}

static void compare_recording(const bits_devices *devices, const recording *given,
                              bits_report *report) {
  const device *card = devices->card.device;
  const device_info *info = card ? &card->info : &devices->simulator.device->info;
  const bool same_cc = given->cc == info->limits.cc;
  const tensor_instruction *original = same_cc ? recorded_with(given) : NULL;
  const batch_label label = label_recording(given);
  bool ran = false;
  for (int i = 0; i < tensor_instruction_count && is_usable(devices); i++) {
    const tensor_instruction *instruction = &tensor_instructions[i];
    if (card ? !takes(instruction, given, info->limits.cc) : instruction != original) continue;
    const batch all = {given->file, false, instruction, given->dots, given->count};
    run_batch(devices, &all, instruction == original ? given->results : NULL, report);
    ran = true;
  }
  if (same_cc && !original) {
    bits_add_not_run(report, info->identity.id, label.text,
                     "this compute capability lacks the instruction that index.tsv names");
  } else if (!ran) {
    bits_add_skipped(report, info->identity.id, label.text, "the card has no instruction for it");
  }
}

static void name_the_rest(const bits_devices *devices, const char *what, bits_report *report) {
  if (is_usable(devices)) return;
  bits_add_not_run(report, devices->card.device->info.identity.id, what, BITS_CARD_LOST);
}

void compare_recordings(const bits_devices *devices, const recording_list *recordings,
                        bits_report *report) {
  const result_device *simulator = &devices->simulator.device->info.identity;
  bool any = false;
  for (int i = 0; i < recordings->count && is_usable(devices); i++) {
    const recording *given = &recordings->items[i];
    if (*given->not_understood || !(devices->card.device || given->cc == simulator->cc)) continue;
    compare_recording(devices, given, report);
    any = true;
  }
  name_the_rest(devices, "the remaining recordings", report);
  if (!any && !devices->card.device)
    bits_add_not_run(report, simulator->id, "the recordings", "none is of this compute capability");
}

static void compare_instruction(const bits_devices *devices, const tensor_instruction *instruction,
                                bits_report *report) {
  static dot_product dots[SEEDED_ROWS];
  batch agreeing = {.name = "of all kinds", .seeded = true, .instruction = instruction};
  for (seeded_kind kind = 0; kind < SEEDED_KIND_COUNT && is_usable(devices); kind++) {
    if (kind == SEEDED_IGNORED_BITS && !instruction->input->ignored_bits) continue;
    for (int row = 0; row < SEEDED_ROWS; row++) dots[row] = seeded_dot(instruction, kind, row);
    const batch one = {seeded_kind_names[kind], true, instruction, dots, SEEDED_ROWS};
    if (run_batch(devices, &one, NULL, report)) {
      agreeing.count += SEEDED_ROWS;
    } else {
      agreeing.name = "of the other kinds";
    }
  }
  if (!agreeing.count) return;
  print_count(report, &agreeing, 0, devices->card.device->info.identity.id,
              devices->simulator.device->info.identity.id);
}

void compare_seeded(const bits_devices *devices, bits_report *report) {
  for (int i = 0; i < tensor_instruction_count; i++) {
    if (instruction_runs_on(&tensor_instructions[i], devices->card.device->info.limits.cc))
      compare_instruction(devices, &tensor_instructions[i], report);
  }
  name_the_rest(devices, "the remaining seeded dot products", report);
}
