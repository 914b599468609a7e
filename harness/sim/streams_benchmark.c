/* What the check for races between streams costs, in CPU time and memory. Two kernels each copy 32
 * MiB and do nothing else, which is the worst case. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/sim/testing/snippet.h"

enum { BYTES = 32 << 20, THREADS = 256 };

static const char ptx[] =
    ".version 8.0\n.target sm_80\n.address_size 64\n"
    ".entry copy(.param .u64 to, .param .u64 from) { .reg .u64 %to, %from; .reg .u32 %r<3>;\n"
    "ld.param.u64 %to, [to]; ld.param.u64 %from, [from];\n"
    "mov.u32 %r0, %tid.x; mov.u32 %r1, %ctaid.x; mad.lo.u32 %r0, %r1, 256, %r0;\n"
    "mad.wide.u32 %to, %r0, 4, %to; mad.wide.u32 %from, %r0, 4, %from;\n"
    "ld.global.u32 %r2, [%from]; st.global.u32 [%to], %r2; ret; }";

static const struct {
  const char *name;
  bool two_streams, shared_buffers;
} layouts[] = {{"one stream", false, false},
               {"two streams, each with its own buffers", true, false},
               {"two streams on the halves of two buffers", true, true}};

static void check(const sim_context *context, sim_status status) {
  if (!status) return;
  (void)fprintf(stderr, "%s\n", sim_message(context));
  _exit(1);
}

static void copy_twice(bool two_streams, bool shared_buffers) {
  const sim_config config = snippet_config(80);
  sim_context *context = sim_create(&config);
  sim_module *module = NULL;
  uint64_t to = 0;
  uint64_t from = 0;
  sim_launch_config launch = {.grid = {BYTES / 4 / THREADS, 1, 1},
                              .block = {THREADS, 1, 1},
                              .arguments = (void *[]){&to, &from}};
  check(context, sim_load_module(context, ptx, strlen(ptx), &module));
  check(context, sim_find_function(context, module, "copy", &launch.function));
  sim_stream *stream = NULL;
  for (int i = 0; i < 2; i++, to += BYTES, from += BYTES) {
    if (!i || two_streams) stream = sim_create_stream(context);
    if (!i || !shared_buffers) {
      check(context, sim_alloc(context, 2 * BYTES, "to", &to));
      check(context, sim_alloc(context, 2 * BYTES, "from", &from));
    }
    check(context, sim_fill(context, stream, from, 1, BYTES));
    check(context, sim_launch(context, stream, &launch));
  }
  check(context, sim_synchronize(context));
}

/* Each layout gets a process, so that its peak of memory is its own. */
int main(void) {
  for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
    if (fork() == 0) {
      copy_twice(layouts[i].two_streams, layouts[i].shared_buffers);
      _exit(0);
    }
    int status = 0;
    struct rusage used;
    if (wait3(&status, 0, &used) < 0 || status) return 1;
    const double seconds = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
    printf("%-42s %5.2f s %5ld MiB\n", layouts[i].name, seconds, used.ru_maxrss >> 10);
  }
  return 0;
}
