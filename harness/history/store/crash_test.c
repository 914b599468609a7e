/* Kills a process that does nothing but write, so that most kills land inside a commit. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/base/random.h"
#include "harness/base/text.h"
#include "harness/history/store/history.h"
#include "tests/unit.h"

enum { KILLS = 200, LONGEST_LIFE_US = 8000 };

static const store_run the_run = {.uid = "the run"};

static void write_forever(const char *path, volatile int64_t *finished) {
  static result pair[] = {{.kernel = "a"}, {.kernel = "b"}};
  diagnostic error;
  int64_t run_id = 0;
  store *db = store_open(path, STORE_WRITE, &error);
  for (bool ok = db && store_begin_run(db, &the_run, &run_id, &error); ok;) {
    pair[0].position = pair[1].position = *finished;
    ok = store_add_results(db, run_id, pair, 2, &error);
    *finished += ok;
  }
  _exit(1);
}

static void expect_next(const result *row, void *data) {
  int64_t *count = data;
  assert_int_equal(row->position, *count / 2);
  assert_int_equal(row->kernel[0], "ab"[*count % 2]);
  ++*count;
}

TEST(kills_lose_no_finished_pair_and_split_none) {
  char path[1024];
  TEXT_SET(path, "%s/killed.db", getenv("TEST_TMPDIR"));
  volatile int64_t *finished =
      mmap(NULL, sizeof *finished, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < KILLS; i++) {
    const int64_t before = *finished;
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) write_forever(path, finished);
    /* Every other writer is left to get going, however slow the machine. */
    while (i % 2 && *finished == before && waitpid(child, NULL, WNOHANG) == 0) usleep(100);
    usleep(random_below(1, i, LONGEST_LIFE_US));
    int status = 0;
    assert_int_equal(waitpid(child, &status, WNOHANG), 0);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    assert_true(WIFSIGNALED(status));
  }
  diagnostic error;
  int64_t count = 0;
  store *db = store_open(path, STORE_READ, &error);
  assert_true(db && store_each_result(db, 1, expect_next, &count, &error));
  assert_int_equal(count % 2, 0);
  assert_in_range(count / 2, *finished, *finished + 1);
  store_close(db);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(kills_lose_no_finished_pair_and_split_none)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
