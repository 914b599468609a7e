#include "harness/sim/streams/races.h"

#include "harness/sim/context/findings.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/streams/uses.h"

/* What the report says of the two tasks, and of the memory. */
typedef struct {
  sim_stream_conflict conflict;
  const sim_task *queued; /* stands for the conflict's work, if that has not run */
  const sim_usage *usage;
  const char *action;
} finding;

static const sim_task *queued_allocator(const sim_context *context, uint64_t base) {
  for (const sim_stream *stream = context->streams; stream; stream = stream->next) {
    for (const sim_task *task = stream->first; task; task = task->next) {
      if (sim_task_is_call(task, SIM_CALL_ALLOCATION) && task->host.addresses[0] == base &&
          !sim_moment_covers(&task->moment, context->work->at))
        return task;
    }
  }
  return NULL;
}

/* Memory that is not live may be so only because another stream is ahead, or behind. */
static finding check_lifetime(const sim_context *context, uint64_t address, const char *action) {
  const sim_usage *usage = context->usages;
  while (usage && address - usage->base >= usage->bytes) usage = usage->next;
  if (!usage) return (finding){0};
  finding found = {{SIM_RACE, .pc = SIM_SEVERAL_PCS, .offset = address - usage->base},
                   .usage = usage,
                   .action = action};
  if (usage->freer && !sim_work_follows(context->work, usage->freer)) {
    found.conflict.work = usage->freer;
    found.conflict.action = "free";
    return found;
  }
  found.queued = queued_allocator(context, usage->base);
  found.conflict.action = "allocation";
  return found.queued ? found : (finding){0};
}

static void describe(sim_text *text, const sim_work *running, const finding *found) {
  const sim_stream_conflict *conflict = &found->conflict;
  const sim_work *other = conflict->work;
  const sim_task *queued = found->queued;
  sim_text_add(text,
               "on %s, its %s of global '%.200s' (%lu bytes) at offset %lu %s with the %s by ",
               running->stream_name, found->action, found->usage->name, found->usage->bytes,
               conflict->offset, conflict->doubt ? "may race" : "races", conflict->action);
  if (other)
    sim_text_add(text, "%s%.200s", other->kernel ? "kernel " : "",
                 other->kernel ? other->kernel->name : other->name);
  if (queued) sim_text_add(text, "%s", queued->host.name);
  if (other && other->kernel && conflict->pc != SIM_SEVERAL_PCS) {
    sim_text_add(text, ", ");
    sim_describe_instruction(text, other->kernel, &other->kernel->code[conflict->pc]);
  }
  if (other || queued)
    sim_text_add(text, ", on %s", other ? other->stream_name : queued->stream->name);
  sim_text_add(text, ": %s",
               conflict->doubt ? conflict->doubt
                               : "no event, edge of a graph or wait by the host orders them");
}

static uint8_t kind_of(const sim_warp *warp, const sim_access *access, bool writes) {
  const unsigned flags = access->record.flags;
  if (!(flags & SIM_ACCESS_STRONG) || flags & SIM_ACCESS_CLUSTER_SCOPE)
    return writes ? SIM_USE_WRITES : 0;
  if (!writes) return SIM_USE_ATOMIC;
  const sim_signals *signals = warp->views[access->lane].signals;
  const bool publishes = warp->op->releases || (signals && signals->fenced[SIM_DEVICE_SCOPE]);
  return SIM_USE_ATOMIC | SIM_USE_WRITES | (publishes ? SIM_USE_PUBLISHES : 0);
}

/* The user's suppressions that name the other task's line, one bit each. */
static uint32_t suppressions_of(const sim_config *config, const sim_stream_conflict *conflict) {
  const sim_function *kernel = conflict->work ? conflict->work->kernel : NULL;
  if (!kernel || conflict->pc == SIM_SEVERAL_PCS) return 0;
  const uint32_t named = sim_suppressions_at(config, kernel, &kernel->code[conflict->pc]);
  return sim_suppressions_for(config, named, conflict->status, false);
}

static bool is_other_side_suppressed(sim_context *context, const sim_stream_conflict *conflict) {
  const uint32_t matched = suppressions_of(&context->config, conflict);
  if (matched) sim_announce_suppressed(context, matched, SIM_RACE, conflict->work->kernel->symbol);
  return matched;
}

static bool is_ignored(const sim_context *context, const finding *found) {
  return context->config.ignores_stream_races && found->conflict.status == SIM_RACE;
}

/* Allows for what the host may have seen without a call. Returns whether it is a hazard. */
static bool weigh(const sim_work *running, sim_stream_conflict *conflict) {
  if (sim_is_stream_hazard(running, conflict)) {
    conflict->doubt =
        "only a host function lies between them, and the simulator cannot see whether "
        "the host waited for it; wait for an event too";
    return true;
  }
  if (conflict->status == SIM_RACE && conflict->work &&
      running->at.serial > conflict->work->shown_at) {
    conflict->status = SIM_UNCHECKED;
    conflict->doubt =
        "nothing orders them, unless the host polled memory that was written between "
        "them, which the simulator cannot see; wait for an event or the stream";
  }
  return false;
}

static void report_in_kernel(sim_warp *warp, const sim_access *access, uint64_t address,
                             finding *found) {
  if (found->conflict.status == SIM_NO_MEMORY) sim_out_of_memory(warp->worker);
  sim_context *context = warp->run->context;
  if (is_ignored(context, found) || sim_is_suppressed(warp, found->conflict.status, NULL)) return;
  /* After a fault the launch starts again on one host thread, which alone may announce. */
  if (!warp->run->parallel && is_other_side_suppressed(context, &found->conflict)) return;
  const uint32_t lane_bytes = access->record.lane_bytes;
  const uint64_t within = found->usage->base + found->conflict.offset - address;
  const uint32_t lane = access->lane + (lane_bytes ? within / lane_bytes : 0);
  if (weigh(context->work, &found->conflict)) {
    if (sim_hazard_is_known(warp, SIM_RACE)) return;
    sim_text text;
    sim_text_clear(&text);
    describe(&text, context->work, found);
    sim_hazard(warp, lane, SIM_RACE, "%s", text.chars);
    return;
  }
  describe(sim_begin_report(warp, lane), context->work, found);
  warp->worker->needs_order = warp->run->parallel;
  sim_unwind(warp->worker, found->conflict.status);
}

static __attribute__((noinline)) void check_in_kernel(sim_warp *warp, const sim_access *access,
                                                      uint64_t address, sim_range_access *range) {
  sim_context *context = warp->run->context;
  const sim_allocation *allocation = range->allocation;
  finding found = {.action = sim_use_name(range->kind)};
  if (!allocation || allocation->dormant_bytes) {
    found = check_lifetime(context, address, found.action);
  } else if ((range->offset = address - allocation->base) < allocation->bytes &&
             range->offset + range->bytes <= allocation->bytes) {
    range->pc = sim_current_site(warp);
    found.conflict = sim_note_use(context, range);
    found.usage = allocation->usage;
  }
  if (found.conflict.status) report_in_kernel(warp, access, address, &found);
}

void sim_check_other_streams(sim_warp *warp, const sim_access *access, uint64_t address,
                             uint32_t bytes, bool writes, const void *stored) {
  const sim_context *context = warp->run->context;
  sim_allocation *allocation = sim_nearest_allocation(context, address);
  const sim_usage *usage = allocation ? allocation->usage : NULL;
  const uint8_t kind = kind_of(warp, access, writes);
  if (usage && usage->done_for[kind] == context->work->at.serial) return;
  sim_range_access range = {allocation, .bytes = bytes, .kind = kind,
                            .stored = kind == SIM_USE_WRITES ? stored : NULL};
  check_in_kernel(warp, access, address, &range);
}

static sim_status report_in_host_task(sim_context *context, finding *found) {
  const sim_status status = found->conflict.status;
  if (!status || is_ignored(context, found) || is_other_side_suppressed(context, &found->conflict))
    return SIM_OK;
  if (status == SIM_NO_MEMORY) return sim_refuse(context, status, "out of host memory");
  const bool is_hazard = weigh(context->work, &found->conflict);
  sim_text text;
  sim_text_clear(&text);
  describe(&text, context->work, found);
  const char *name = context->work->name;
  return is_hazard ? sim_context_hazard(context, SIM_RACE, NULL, "%s: %s", name, text.chars)
                   : sim_refuse(context, found->conflict.status, "%s: %s", name, text.chars);
}

static sim_status use_in_host_task(sim_context *context, const sim_range_access *access) {
  if (!context->work) return SIM_OK;
  finding found = {sim_note_use(context, access), .action = sim_use_name(access->kind)};
  found.usage = access->allocation->usage;
  return report_in_host_task(context, &found);
}

sim_status sim_use_bytes(sim_context *context, sim_allocation *allocation, uint64_t offset,
                         uint64_t bytes, bool writes) {
  return use_in_host_task(
      context, &(sim_range_access){allocation, offset, bytes, writes ? SIM_USE_WRITES : 0,
                                   .pc = SIM_SEVERAL_PCS});
}

sim_status sim_use_range(sim_context *context, uint64_t address, uint64_t bytes, const void *stored,
                         bool repeats, sim_allocation **allocation) {
  const uint8_t kind = stored ? SIM_USE_WRITES : 0;
  finding found = {.action = sim_use_name(kind)};
  const sim_status status = sim_find_range(context, address, bytes, allocation);
  if (status && !context->running) return status;
  if (status || (*allocation)->dormant_bytes) {
    if (context->work) found = check_lifetime(context, address, found.action);
    const sim_status reported = report_in_host_task(context, &found);
    if (reported) return reported;
    return sim_refuse(context, SIM_OUT_OF_BOUNDS,
                      "a copy or fill %s %lu bytes at 0x%lx, which are not allocated by then",
                      stored ? "writes" : "reads", bytes, address);
  }
  return use_in_host_task(
      context, &(sim_range_access){*allocation, address - (*allocation)->base, bytes, kind,
                                   SIM_SEVERAL_PCS, stored, repeats});
}

sim_status sim_check_free(sim_context *context, const sim_allocation *allocation) {
  if (!context->work || !allocation->usage) return SIM_OK;
  finding found = allocation->dormant_bytes
                      ? check_lifetime(context, allocation->base, "free")
                      : (finding){sim_find_any_use(context, allocation->usage),
                                  .usage = allocation->usage, .action = "free"};
  return report_in_host_task(context, &found);
}
