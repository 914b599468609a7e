/* Prints the table of rates on made-up timings in docs/slowdowns.md. */
#include <stdio.h>

#include "harness/base/text.h"
#include "harness/history/gate/stats/study/made_up.h"

enum { GATES = 2000 };

// clang-format off
static const made_up_setting settings[] = {
    {"Standard",                    100, 10, 3, 0.35, 0.01, .slowdown = 0.05},
    {"No outliers",                 100, 10, 3, 0.35, 0,    .slowdown = 0.05},
    {"Equal noise, no outliers",    100, 10, 3, 0,    0,    .slowdown = 0.05},
    {"Noise spread 0.5",            100, 10, 3, 0.5,  0.01, .slowdown = 0.05},
    {"3% outliers",                 100, 10, 3, 0.35, 0.03, .slowdown = 0.05},
    {"10% outliers",                100, 10, 3, 0.35, 0.1,  .slowdown = 0.05},
    {"0.5% noise shared by a run",  100, 10, 3, 0.35, 0.01, .slowdown = 0.05, .run_noise = 0.005},
    {"One base run 30% slow",       100, 10, 3, 0.35, 0.01, .slowdown = 0.05, .bad_run = 0.3},
    {"A 20% step inside the base",  100, 10, 3, 0.35, 0.01, .slowdown = 0.05, .step = 0.2},
    {"Cases from 10 us to 10 ms",   100, 10, 3, 0.35, 0.01, .slowdown = 0.05, .decades = 3},
    {"... a slow host in 1 run of 5", 100, 10, 3, 0.35, 0.01, .slowdown = 0.05, .decades = 3,
                                                            .slow_hosts = 0.2},
    {"1 case in 5 hops by 20%",     100, 10, 3, 0.35, 0.01, .slowdown = 0.1, .hop_share = 0.2},
    {"One case",                    1,   10, 3, 0.35, 0.01, .slowdown = 0.05},
    {"3 runs a side",               100, 3,  3, 0.35, 0.01, .slowdown = 0.05},
    {"One head run, no outliers",   100, 10, 1, 0.35, 0,    .slowdown = 0.1},
    {"One head run",                100, 10, 1, 0.35, 0.01, .slowdown = 0.5},
    {"One run a side, no outliers", 100, 1,  1, 0.35, 0,    .slowdown = 0.3},
    {"One run a side",              100, 1,  1, 0.35, 0.01, .slowdown = 0.5},
};
// clang-format on

int main(void) {
  puts("| Setting | Runs | False alarms | No verdict | Slowdown | Found | Detectable found |");
  puts("| --- | --- | --- | --- | --- | --- | --- |");
  for (int i = 0; i < COUNT_OF(settings); i++) {
    const made_up_setting *setting = &settings[i];
    const made_up_rates rates = made_up_measure(setting, GATES);
    printf("| %s | %d + %d | %.1f%% | %.1f%% | %.0f%% | %.1f%% | %.0f%% |\n", setting->name,
           setting->base_runs, setting->head_runs, 100 * rates.false_alarms, 100 * rates.doubts,
           100 * setting->slowdown, 100 * rates.found, 100 * rates.found_detectable);
  }
  return 0;
}
