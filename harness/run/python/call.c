#include "harness/run/python/call.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/result/list.h"
#include "harness/run/python/plugins.h"
#include "harness/run/python/request.h"

enum { CHUNK_BYTES = 1 << 16 };

const char python_no_launch_note[] =
    "it launched no kernel: PyTorch's own operations ran on the CPU, so this says nothing of the "
    "architecture";

static int index_of(const kernel *function, const run_options *options) {
  int index = 0;
  while (strcmp(options->python.items[index].name, function->api->name) != 0 ||
         strcmp(options->python.items[index].op, function->api->op) != 0)
    index++;
  return index;
}

static bool ask(interpreter *python, const char *request, result_outcome *failure) {
  json_object *reply = python ? interpreter_ask(python, request, INFINITY, failure) : NULL;
  const bool ok = reply && python_reply_passed(reply, failure);
  json_object_put(reply);
  return ok;
}

bool python_supports(const kernel *function, const run_options *options, const workload *load,
                     const device_info *on, result_outcome *refusal) {
  if (!function->python->has_supports) return true;
  json_object *request = request_of_problem("supports", index_of(function, options), load);
  const bool ok =
      ask(python_plugins_interpreter(function->plugins, on, refusal), json_line(request), refusal);
  json_object_put(request);
  return ok;
}

static interpreter *interpreter_of(const python_call *self) {
  device *on = self->buffers->device;
  return python_plugins_interpreter(self->function->plugins, &on->info, &on->failure);
}

/* Inputs come back too, so that the usual checks see any change to them. */
static bool transfer(const device_buffers *buffers, interpreter *python, bool to_python) {
  char chunk[CHUNK_BYTES];
  device *on = buffers->device;
  bool ok = true;
  for (int i = 0; i < buffers->load->buffer_count; i++) {
    const workload_buffer *buffer = &buffers->load->buffers[i];
    for (const extent *part = buffer->extents; part < buffer->extents + buffer->extent_count;
         part++) {
      for (uint64_t done = 0; ok && done < part->bytes; done += CHUNK_BYTES) {
        const hr_address at = buffers->bases[i] + part->offset + done;
        const uint64_t bytes = part->bytes - done < CHUNK_BYTES ? part->bytes - done : CHUNK_BYTES;
        ok = to_python ? on->read(on, chunk, at, bytes) &&
                             interpreter_send(python, chunk, bytes, &on->failure)
                       : interpreter_receive(python, chunk, bytes, &on->failure) &&
                             on->write(on, at, chunk, bytes);
      }
    }
  }
  if (!ok) interpreter_stop(python);
  return ok;
}

static int32_t integer_of(json_object *object, const char *key) {
  return json_get(object, key) ? json_object_get_int(json_get(object, key)) : -1;
}

static void count_launch(const python_call *self, json_object *launch, line_table *lines) {
  device *on = self->buffers->device;
  const uint32_t block[3] = {integer_of(launch, "threads"), 1, 1};
  footprint taken =
      footprint_of_launch(block, integer_of(launch, "shared_bytes"),
                          integer_of(launch, "registers"), integer_of(launch, "spill_bytes"));
  const char *target = json_get_text(launch, "ptx_target") ?: "";
  char *suffix = NULL;
  taken.target = (int32_t)strtol(target + strcspn(target, "0123456789"), &suffix, 10);
  taken.target_suffix = *suffix;
  footprint_add(&on->launched, taken);
  const char *hash = json_get_text(launch, "kernel_hash") ?: "";
  on->code_hash = text_hash(on->code_hash ?: TEXT_HASH_START, hash, strlen(hash));
#define ADD(index, name) self->row->counters.values[index] += line_counter(launch, #name);
  RESULT_COUNTERS(ADD)
#undef ADD
  json_object *counted = json_get(launch, "lines");
  for (size_t i = 0; i < json_object_array_length(counted); i++)
    line_table_merge(lines, json_object_array_get_idx(counted, i));
}

static bool count_launches(const python_call *self, json_object *launches) {
  const char *lines_path = self->options->simulation.lines_path;
  line_table lines = {0};
  self->row->counters = (result_counters){.known = true};
  for (size_t i = 0; i < json_object_array_length(launches); i++)
    count_launch(self, json_object_array_get_idx(launches, i), &lines);
  if (!*lines_path || line_spool_put(lines_path, self->row, &lines)) return true;
  outcome_set(&self->buffers->device->failure, STATUS_UNCHECKED, FAULT_NONE,
              "no memory for the lines' counters");
  return false;
}

static void note_findings(result *row, json_object *reply) {
  json_object *hazards = json_get(reply, "hazards");
  json_object *suppressed = json_get(reply, "suppressed");
  for (size_t i = 0; hazards && i < json_object_array_length(hazards); i++)
    result_add_hazard(row, result_list_item(hazards, i));
  for (size_t i = 0; suppressed && i < json_object_array_length(suppressed); i++)
    result_list_add(row->suppressed, sizeof row->suppressed, result_list_item(suppressed, i));
}

static bool run_on_copies(const python_call *self, interpreter *python, const char *request) {
  result_outcome *failure = &self->buffers->device->failure;
  if (!ask(python, request, failure) || !transfer(self->buffers, python, true)) return false;
  json_object *reply = interpreter_ask(python, "{\"ask\": \"run\"}", INFINITY, failure);
  json_object *launches = json_get(reply, "launches");
  note_findings(self->row, reply);
  const bool ok = reply && python_reply_passed(reply, failure) &&
                  transfer(self->buffers, python, false) &&
                  (!self->counts || !launches || count_launches(self, launches));
  json_object_put(reply);
  return ok;
}

bool python_call_run(const python_call *self) {
  interpreter *python = interpreter_of(self);
  if (!python) return false;
  const run_options *options = self->options;
  const bool here = python->is_this_process;
  json_object *request = request_of_problem(here ? "run_in_place" : "take_buffers",
                                            index_of(self->function, options), self->buffers->load);
  request_add_buffers(request, self->buffers, here);
  request_add_simulation(request, &options->simulation, self->schedule, options->threads);
  const bool ok = here ? ask(python, json_line(request), &self->buffers->device->failure)
                       : run_on_copies(self, python, json_line(request));
  json_object_put(request);
  return ok;
}

bool python_call_repeat(const python_call *self) {
  return ask(interpreter_of(self), "{\"ask\": \"repeat\"}", &self->buffers->device->failure);
}

bool python_call_deliver(const python_call *self) {
  return ask(interpreter_of(self), "{\"ask\": \"deliver\"}", &self->buffers->device->failure);
}
