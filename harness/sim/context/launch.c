/* The limits that a launch must keep to. */
#include <stdlib.h>

#include "harness/sim/context/context.h"
#include "harness/sim/ptx/module.h"
#include "kernels/common/architectures.h"
#include "kernels/common/occupancy.h"

enum { STATIC_SHARED_LIMIT = 48 << 10 };

static sim_status exceeds(sim_context *context, const sim_launch_config *launch, const char *what,
                          uint64_t need, uint64_t limit) {
  return sim_refuse(context, SIM_LAUNCH_LIMIT,
                    "kernel %.200s: needs %lu %s; the limit is %lu on compute capability %d.%d",
                    launch->function->name, need, what, limit, context->config.cc / 10,
                    context->config.cc % 10);
}

static sim_status check_extents(sim_context *context, const sim_launch_config *launch) {
  static const struct {
    const char *what;
    uint32_t limit;
  } axes[] = {{"blocks in grid x", INT32_MAX}, {"blocks in grid y", 65535},
              {"blocks in grid z", 65535},     {"threads in block x", 1024},
              {"threads in block y", 1024},    {"threads in block z", 64}};
  for (size_t i = 0; i < SIM_COUNT(axes); i++) {
    uint32_t extent = i < 3 ? launch->grid[i] : launch->block[i - 3];
    if (extent > axes[i].limit)
      return exceeds(context, launch, axes[i].what, extent, axes[i].limit);
    if (!extent) {
      return sim_refuse(context, SIM_LAUNCH_LIMIT, "kernel %.200s: has 0 %s; the least is 1",
                        launch->function->name, axes[i].what);
    }
  }
  return SIM_OK;
}

static sim_status check_threads(sim_context *context, const sim_launch_config *launch) {
  const sim_function *function = launch->function;
  const uint32_t *block = launch->block;
  const uint32_t *required = function->required_block;
  uint32_t threads = block[0] * block[1] * block[2];
  uint32_t limit = (uint32_t)context->config.threads_per_block;
  if (!limit || limit > SIM_MAX_WARPS * SIM_LANES) limit = SIM_MAX_WARPS * SIM_LANES;
  if (threads > limit) return exceeds(context, launch, "threads in a block", threads, limit);
  if (function->max_threads && threads > function->max_threads) {
    return exceeds(context, launch, "threads in a block, against its .maxntid", threads,
                   function->max_threads);
  }
  if (required[0] && memcmp(required, block, sizeof launch->block) != 0) {
    return sim_refuse(context, SIM_LAUNCH_LIMIT,
                      "kernel %.200s: the block is %u x %u x %u, but its .reqntid is %u x %u x %u",
                      function->name, block[0], block[1], block[2], required[0], required[1],
                      required[2]);
  }
  return SIM_OK;
}

static sim_status check_shared(sim_context *context, const sim_launch_config *launch) {
  uint64_t fixed = launch->function->static_shared_bytes;
  uint64_t total = fixed + launch->dynamic_shared_bytes;
  uint64_t limit = (uint64_t)context->config.shared_per_block;
  if (total > limit)
    return exceeds(context, launch, "bytes of shared memory a block", total, limit);
  if (fixed > STATIC_SHARED_LIMIT && !launch->function->module->target_suffix) {
    return exceeds(context, launch, "bytes of static shared memory", fixed, STATIC_SHARED_LIMIT);
  }
  return SIM_OK;
}

static sim_status choose_cluster(sim_context *context, const sim_launch_config *launch,
                                 sim_kernel_call *call) {
  const sim_function *function = launch->function;
  const uint32_t *required = function->required_cluster;
  const uint32_t *chosen = launch->cluster[0] ? launch->cluster : required;
  uint64_t limit = context->config.cc < 90 ? 1 : SIM_MAX_CLUSTER_BLOCKS;
  if (function->max_cluster_blocks && function->max_cluster_blocks < limit)
    limit = function->max_cluster_blocks;
  call->has_clusters = chosen[0];
  if (function->needs_cluster && !chosen[0])
    return sim_refuse(context, SIM_LAUNCH_LIMIT, "kernel %.200s: must be launched in clusters",
                      function->name);
  uint64_t blocks = 1;
  for (int i = 0; i < 3; i++) {
    call->cluster[i] = chosen[i] ? chosen[i] : 1;
    blocks *= call->cluster[i];
    if (blocks > limit) return exceeds(context, launch, "blocks in a cluster", blocks, limit);
    if (required[0] && required[i] != call->cluster[i]) {
      return sim_refuse(
          context, SIM_LAUNCH_LIMIT,
          "kernel %.200s: the cluster has %u blocks in %c, but its .reqnctapercluster has %u",
          function->name, call->cluster[i], 'x' + i, required[i]);
    }
    if (launch->grid[i] % call->cluster[i]) {
      return sim_refuse(
          context, SIM_LAUNCH_LIMIT,
          "kernel %.200s: the grid's %u blocks in %c are no multiple of the cluster's %u",
          function->name, launch->grid[i], 'x' + i, call->cluster[i]);
    }
  }
  return SIM_OK;
}

uint64_t sim_resident_blocks(const sim_config *config, const sim_kernel_call *call) {
  architecture simulated = *architecture_near(config->cc);
  simulated.shared_per_block = config->shared_per_block;
  const hr_limits limits = architecture_limits(&simulated);
  const block_needs block = {
      .threads = (int64_t)call->block[0] * call->block[1] * call->block[2],
      .registers = (int)call->registers,
      .shared_bytes = (int64_t)call->function->static_shared_bytes + call->dynamic_shared_bytes};
  const int fitting = occupancy_of(&limits, block).blocks;
  const uint64_t each = fitting > 0 ? fitting : 1;
  return each * (uint64_t)(config->multiprocessors > 0 ? config->multiprocessors : 1);
}

static sim_status prepare(sim_context *context, const sim_launch_config *launch,
                          sim_kernel_call *prepared) {
  sim_status status = context->fault;
  if (!status) status = check_extents(context, launch);
  if (!status) status = check_threads(context, launch);
  if (!status) status = check_shared(context, launch);
  if (status) return status;
  sim_kernel_call call = {.function = launch->function,
                          .dynamic_shared_bytes = launch->dynamic_shared_bytes,
                          .registers = launch->registers,
                          .cooperative = launch->cooperative,
                          .dependent = launch->dependent};
  memcpy(call.grid, launch->grid, sizeof call.grid);
  memcpy(call.block, launch->block, sizeof call.block);
  status = choose_cluster(context, launch, &call);
  if (status) return status;
  uint64_t blocks = (uint64_t)call.grid[0] * call.grid[1] * call.grid[2];
  uint64_t resident = sim_resident_blocks(&context->config, &call);
  if (call.cooperative && blocks > resident)
    return exceeds(context, launch, "blocks resident at once", blocks, resident);
  *prepared = call;
  return SIM_OK;
}

sim_status sim_check_launch(sim_context *context, const sim_launch_config *launch) {
  return prepare(context, launch, &(sim_kernel_call){0});
}

sim_status sim_launch(sim_context *context, sim_stream *stream, const sim_launch_config *launch) {
  const sim_function *function = launch->function;
  sim_kernel_call call = {0};
  const sim_status status = prepare(context, launch, &call);
  if (status) return status;
  call.parameters = calloc(1, function->parameter_bytes + 1);
  if (!call.parameters) return sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
  for (uint32_t i = 0; i < function->signature.argument_count; i++) {
    const sim_parameter *parameter = &function->signature.arguments[i];
    memcpy(call.parameters + parameter->offset, launch->arguments[i], parameter->bytes);
  }
  return sim_queue_kernel(context, stream, &call);
}
