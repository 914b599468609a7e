/* The watcher. It is a process of its own, since NVML can hang on a sick card. */
#include <math.h>
#include <poll.h>

#include "harness/base/clock.h"
#include "harness/base/text.h"
#include "harness/qualify/shared_card.h"
#include "harness/run/workers/protocol.h"

enum {
  XID_CLEANUP = 45, /* follows the killing of a process, or an error that has its own Xid */
  XIDS_AT_ONCE = 64,
  LINGER_TRIES = 10,
};

typedef struct {
  shared_card *on;
  watch_log *log;
  health_source source;
  double start;
} watcher;

static bool means_lost(nvmlReturn_t code) {
  return code == NVML_ERROR_GPU_IS_LOST || code == NVML_ERROR_RESET_REQUIRED ||
         code == NVML_ERROR_INSUFFICIENT_POWER || code == NVML_ERROR_IRQ_ISSUE;
}

static void read_items(watcher *self, health_value *values, int count) {
  for (health_item item = 0; (int)item < count; item++) {
    values[item] = health_read(&self->source, item);
    if (!means_lost(values[item].code) || self->log->lost) continue;
    TEXT_SET(self->log->trouble, "the card was lost after %.1f s (NVML: %s)",
             clock_seconds() - self->start, nvml.nvmlErrorString(values[item].code));
    self->log->lost = true;
  }
}

static void collect_xids(watcher *self) {
  watch_log *log = self->log;
  uint64_t xid = 0;
  for (int i = 0; i < XIDS_AT_ONCE && health_next_xid(&self->source, &xid); i++) {
    if (xid == XID_CLEANUP) continue;
    if (log->xid_count < WATCH_MAX_XIDS) log->xids[log->xid_count] = xid;
    log->xid_count++;
  }
  log->xid_code = self->source.events_code;
}

static void take_sample(watcher *self) {
  watch_log *log = self->log;
  trace *traces = self->on->record.traces;
  health_value now[HEALTH_SENSOR_COUNT];
  const bool was_loaded = self->on->loaded;
  read_items(self, now, HEALTH_SENSOR_COUNT);
  const bool loaded = was_loaded && self->on->loaded;
  const double seconds = clock_seconds() - self->start;
  for (int i = 0; i < HEALTH_SENSOR_COUNT; i++)
    log->highest[i] = fmax(log->highest[i], now[i].value);
  trace_add(&traces[TRACE_MHZ], seconds, now[HEALTH_MHZ].value);
  trace_add(&traces[TRACE_CELSIUS], seconds, now[HEALTH_CELSIUS].value);
  trace_add(&traces[TRACE_WATTS], seconds, now[HEALTH_WATTS].value);
  if (loaded) log->width_under_load = fmin(log->width_under_load, now[HEALTH_PCIE_WIDTH].value);
  if (now[HEALTH_CLOCK_REASONS].code != NVML_SUCCESS) {
    log->unanswered_samples += loaded;
    return;
  }
  const uint32_t reasons = (uint32_t)now[HEALTH_CLOCK_REASONS].value & MONITOR_SLOWDOWNS;
  trace_add(&traces[TRACE_THROTTLED], seconds, reasons != 0);
  log->load_samples += loaded;
  if (!loaded || !reasons) return;
  if (log->throttled_samples++ == 0) log->throttled_from = seconds;
  log->throttle_reasons |= reasons;
}

/* NVML may list a process of ours for a moment after it has gone. */
static void let_processes_go(watcher *self) {
  for (int i = 0; i < LINGER_TRIES && health_read(&self->source, HEALTH_PROCESSES).value >
                                          self->log->before[HEALTH_PROCESSES].value;
       i++) {
    usleep(100 * 1000);
  }
}

void watch_card(shared_card *on, const schedule *plan) {
  watcher self = {.on = on, .log = &on->watch, .start = plan->start};
  watch_log *log = self.log;
  hr_reason why;
  const nvmlReturn_t opened = health_open(&self.source, on->record.bus_id, &why);
  if (opened != NVML_SUCCESS) {
    TEXT_SET(log->trouble, "NVML: %s", why.text);
    log->lost = means_lost(opened);
    packet_send(WORKER_SOCKET, &(bool){false}, sizeof(bool));
    return;
  }
  log->identity = health_identify(&self.source);
  log->width_under_load = NAN;
  for (int i = 0; i < HEALTH_SENSOR_COUNT; i++) log->highest[i] = NAN;
  read_items(&self, log->before, HEALTH_COUNT);
  log->begun = true;
  packet_send(WORKER_SOCKET, &(bool){true}, sizeof(bool));

  const int interval_ms = (int)fmax(10, fmin(250, 1000 * plan->load_seconds / 80));
  struct pollfd parent = {.fd = WORKER_SOCKET, .events = POLLIN};
  do {
    take_sample(&self);
    collect_xids(&self);
  } while (poll(&parent, 1, interval_ms) <= 0);

  let_processes_go(&self);
  read_items(&self, log->after, HEALTH_COUNT);
  collect_xids(&self);
  log->finished = true;
  health_close(&self.source);
}
