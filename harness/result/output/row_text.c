#include "harness/result/output/row_text.h"

#include <math.h>

#include "harness/sim/sim.h"

static void print_speed(const result *row, FILE *out) {
  const result_timing *timing = &row->timing;
  fprintf(out, "  %.1f us +-%.1f%%, %.1f TFLOP/s, %.0f GB/s", timing->median_us,
          100 * timing->noise, row->flops / timing->median_us / 1e6,
          row->bytes / timing->median_us / 1e3);
  if (timing->roofline_share > 0)
    fprintf(out, ", %.0f%% of the roofline", 100 * timing->roofline_share);
  if (timing->speedup > 0) fprintf(out, ", %.2fx cuBLAS", timing->speedup);
  if (timing->dropped_samples)
    fprintf(out, ", %d throttled samples dropped", timing->dropped_samples);
  fputc('\n', out);
}

void row_print(const result *row, FILE *out) {
  const result_outcome *outcome = &row->outcome;
  char kernel[SIM_NAME_BYTES];
  sim_readable_name(row->kernel, kernel, sizeof kernel);
  fprintf(out, "%-5s %s  %s on %s", result_status_names[outcome->status], row->name, kernel,
          row->device.id);
  if (outcome->status == STATUS_PASS && !isnan(row->error_over_tolerance)) {
    fprintf(out, ", error %.2f of the tolerance", row->error_over_tolerance);
  }
  fputc('\n', out);
  if (row->timing.median_us > 0) print_speed(row, out);
  if (*outcome->reason) {
    fprintf(out, "  %s%s%s\n", result_fault_names[outcome->fault], outcome->fault ? ": " : "",
            outcome->reason);
  }
  if (outcome->status != STATUS_PASS) fprintf(out, "  reproduce: %s\n", row->reproducer);
}

static void print_heading(const result *row, plan_widths widths, FILE *out) {
  fprintf(out, "\n%s\n", row->name);
  if (row->kv_heads_per_rank) {
    fprintf(out, "  KV cache for each rank and layer: %ld head%s, %ld bytes\n",
            row->kv_heads_per_rank, row->kv_heads_per_rank == 1 ? "" : "s",
            row->kv_cache_bytes_per_rank);
  }
  fprintf(out, "  %-*s %-*s %15s %4s %5s %9s %-13s %s\n", widths.device, "device", widths.kernel,
          "kernel", "shared/limit", "regs", "spill", "occupancy", "bound by", "tile");
}

void row_print_planned(const result *row, bool first, plan_widths widths, FILE *out) {
  const result_resources *used = &row->resources;
  if (widths.device < 8) widths.device = 8;
  if (widths.kernel < 14) widths.kernel = 14;
  if (first) print_heading(row, widths, out);
  fprintf(out, "  %-*s %-*s ", widths.device, row->device.id, widths.kernel, row->kernel);
  if (row->outcome.status != STATUS_PLANNED) {
    fprintf(out, "%s: %s\n", result_status_names[row->outcome.status], row->outcome.reason);
  } else if (!used->known) {
    fputs("supported; it shows no launches\n", out);
  } else {
    fprintf(out, "%8d/%-6d %4d %5d %8.0f%% %-13s %s", used->shared_bytes, used->shared_limit,
            used->registers, used->spill_bytes, 100 * used->occupancy, used->occupancy_bound,
            used->tile);
    if (used->workspace_bytes)
      fprintf(out, "%s%ld bytes of workspace", *used->tile ? "; " : "", used->workspace_bytes);
    fputc('\n', out);
  }
}
