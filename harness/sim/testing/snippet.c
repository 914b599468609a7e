#include "harness/sim/testing/snippet.h"

#include <stdio.h>
#include <stdlib.h>

#include "tests/unit.h"

/* With the four lines above it, this puts the body on SNIPPET_FIRST_LINE. */
static const char prologue[] =
    ".visible .entry snippet(.param .u64 in, .param .u64 out, .param .u64 zeros,\n"
    "                    .param .align 64 .b8 map[128]) {\n"
    ".reg .b32 %r<160>, %t, %b, %s, %index; .reg .b16 %h<8>; .reg .pred %p<8>, %first;\n"
    ".reg .b64 %d<40>, %in, %out, %zeros, %own, %map;\n"
    ".shared .align 1024 .b8 tile[8192]; .shared .align 8 .b64 bar[2];\n"
    "ld.param.u64 %in, [in];\n"
    "ld.param.u64 %out, [out];\n"
    "ld.param.u64 %zeros, [zeros];\n"
    "cvta.param.u64 %map, map;\n"
    "mov.u32 %t, %tid.x;\n"
    "mov.u32 %b, %ctaid.x;\n"
    "mov.u32 %index, %ntid.x; mad.lo.u32 %index, %b, %index, %t;\n"
    "mad.wide.u32 %own, %index, 4, %out;\n"
    "mov.u32 %s, tile; mad.lo.u32 %s, %t, 4, %s;\n"
    "setp.eq.u32 %first, %t, 0;\n";

static snippet_result result;

char *snippet_format(const char *format, ...) {
  char *text = NULL;
  va_list arguments;
  va_start(arguments, format);
  assert_true(vasprintf(&text, format, arguments) >= 0);
  va_end(arguments);
  return text;
}

static void keep_printed(const char *text, size_t bytes, void *data) {
  (void)data;
  size_t used = strlen(result.printed);
  (void)snprintf(result.printed + used, sizeof result.printed - used, "%.*s", (int)bytes, text);
}

static void keep_hazard(const sim_finding *finding, void *data) {
  (void)data;
  size_t used = strlen(result.hazards);
  (void)snprintf(result.hazards + used, sizeof result.hazards - used, "%s\n", finding->message);
}

sim_config snippet_config(int cc) {
  return (sim_config){.cc = cc,
                      .multiprocessors = 2,
                      .threads_per_block = 1024,
                      .registers_per_multiprocessor = 65536,
                      .shared_per_block = 101376,
                      .memory_bytes = UINT64_C(1) << 36,
                      .print = keep_printed,
                      .notify = keep_hazard};
}

static void make_buffers(sim_context *context, const snippet_kernel *kernel, uint64_t buffers[3]) {
  static const char *const names[] = {"in", "out", "zeros"};
  static uint32_t counting[SNIPPET_WORDS];
  for (uint32_t i = 0; i < SNIPPET_WORDS; i++) counting[i] = i;
  for (int i = 0; i < 3; i++)
    assert_int_equal(sim_alloc(context, sizeof counting, names[i], &buffers[i]), SIM_OK);
  assert_int_equal(
      sim_write(context, buffers[0], kernel->input ? kernel->input : counting, sizeof counting),
      SIM_OK);
  assert_int_equal(sim_fill(context, NULL, buffers[2], 0, sizeof counting), SIM_OK);
}

static sim_status launch(sim_context *context, snippet_kernel *kernel, const char *ptx,
                         uint64_t buffers[3]) {
  uint8_t map[SIM_TENSOR_MAP_BYTES] = {0};
  sim_module *module = NULL;
  sim_launch_config config = {.grid = {kernel->blocks ? kernel->blocks : 1, 1, 1},
                              .block = {kernel->threads ? kernel->threads : 32, 1, 1},
                              .cluster = {kernel->cluster},
                              .cooperative = kernel->cooperative,
                              .registers = kernel->registers,
                              .dynamic_shared_bytes = kernel->dynamic_shared_bytes,
                              .arguments = (void *[]){&buffers[0], &buffers[1], &buffers[2], map}};
  kernel->map.address = buffers[kernel->map.address];
  sim_status status = kernel->map.rank ? sim_encode_tensor_map(context, &kernel->map, map) : SIM_OK;
  if (!status) status = sim_load_module(context, ptx, strlen(ptx), &module);
  if (!status) status = sim_find_function(context, module, "snippet", &config.function);
  if (!status && kernel->patch) kernel->patch(config.function);
  if (!status) status = sim_launch(context, NULL, &config);
  if (!status) status = sim_synchronize(context);
  if (!status && kernel->downloads)
    return sim_download(context, result.out, buffers[SNIPPET_OUT], sizeof result.out);
  if (status || kernel->has_padding) return status;
  return sim_check_result(context, buffers[SNIPPET_OUT], sizeof result.out);
}

const snippet_result *snippet_run(snippet_kernel kernel) {
  const char *target = kernel.target ? kernel.target : "90a";
  sim_config config = snippet_config(kernel.cc ? kernel.cc : (int)strtol(target, NULL, 10));
  config.pedantic = kernel.pedantic;
  config.suppressions = kernel.suppression;
  config.suppression_count = kernel.suppression != NULL;
  config.schedule = kernel.schedule;
  config.host_threads = kernel.host_threads;
  config.instruction_budget = kernel.instruction_budget;
  sim_context *context = sim_create(&config);
  char *ptx =
      snippet_format(".version 9.0\n.target sm_%s\n.address_size 64\n%s\n%s%s\nret;\n}\n", target,
                     kernel.declarations ? kernel.declarations : "", prologue, kernel.body);
  uint64_t buffers[3];
  make_buffers(context, &kernel, buffers);
  result.printed[0] = result.hazards[0] = '\0';
  result.status = launch(context, &kernel, ptx, buffers);
  (void)snprintf(result.message, sizeof result.message, "%s", sim_message(context));
  result.counters = sim_take_counters(context);
  sim_clear_fault(context);
  assert_int_equal(sim_read(context, result.out, buffers[SNIPPET_OUT], sizeof result.out), SIM_OK);
  sim_destroy(context);
  free(ptx);
  return &result;
}

const snippet_result *snippet_passes(snippet_kernel kernel) {
  if (snippet_run(kernel)->status != SIM_OK)
    fail_msg("status %d: %s", result.status, result.message);
  if (result.hazards[0]) fail_msg("hazard: %s", result.hazards);
  return &result;
}

static void expect_parts(const char *text, const char *parts) {
  while (*parts) {
    size_t length = strcspn(parts, "|");
    if (!memmem(text, strlen(text), parts, length))
      fail_msg("'%s' lacks '%.*s'", text, (int)length, parts);
    parts += length + (parts[length] == '|');
  }
}

void snippet_faults(snippet_kernel kernel, sim_status status, const char *parts) {
  if (snippet_run(kernel)->status != status)
    fail_msg("status %d, not %d (%s), for\n%s", result.status, status, result.message, kernel.body);
  expect_parts(result.message, parts);
}

void snippet_hazard(snippet_kernel kernel, sim_status fault_if_pedantic, const char *parts) {
  if (snippet_run(kernel)->status != SIM_OK)
    fail_msg("status %d: %s", result.status, result.message);
  if (!result.hazards[0]) fail_msg("no hazard, for\n%s", kernel.body);
  expect_parts(result.hazards, parts);
  kernel.pedantic = true;
  snippet_faults(kernel, fault_if_pedantic, parts);
}

void snippet_twins(snippet_kernel kernel, const char *right, const char *wrong, sim_status status,
                   const char *parts) {
  snippet_passes(kernel);
  const char *at = strstr(kernel.body, right);
  assert_non_null(at);
  char *body =
      snippet_format("%.*s%s%s", (int)(at - kernel.body), kernel.body, wrong, at + strlen(right));
  kernel.body = body;
  snippet_faults(kernel, status, parts);
  free(body);
}

void snippet_values(const snippet_value *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    char *body = snippet_format(
        "mov.b32 %%r1, 0; mov.b64 %%d1, 0; mov.b16 %%h1, 0; mov.pred %%p1, 0;\n%s;\n"
        "cvt.u32.u16 %%r0, %%h1; or.b32 %%r0, %%r0, %%r1; @%%p1 or.b32 %%r0, %%r0, 1;\n"
        "cvt.u64.u32 %%d0, %%r0; or.b64 %%d0, %%d0, %%d1; st.global.b64 [%%out], %%d0;",
        values[i].text);
    const uint32_t *out = snippet_passes((snippet_kernel){.body = body, .threads = 1})->out;
    uint64_t got = out[0] | (uint64_t)out[1] << 32;
    if (got != values[i].expected)
      fail_msg("%s gives 0x%lx, not 0x%lx", values[i].text, got, values[i].expected);
    free(body);
  }
}
