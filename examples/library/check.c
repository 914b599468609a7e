/* Runs cases through libheadroom, and prints each row as a line of JSON.
 *
 *   cc check.c -o check $(pkg-config --cflags --libs libheadroom)
 *   ./check "$(pkg-config --variable=program libheadroom)" op=prefill head_dim=64,128
 */
#include <headroom/headroom.h>

static void print_row(const char *json, void *data) { fprintf(data, "%s\n", json); }

int main(int argc, const char **argv) {
  if (argc < 3) {
    fputs("usage: check HEADROOM [SUITE] [axis=value ...]\n", stderr);
    return HR_EXIT_BAD_INPUT;
  }
  const hr_options options = {
      .size = sizeof options, .program = argv[1], .cases = argv + 2, .devices = "sim:8.6"};
  const hr_output output = {.size = sizeof output, .take_row = print_row, .data = stdout};
  hr_handle *handle = NULL;
  hr_error error;
  hr_exit_code code = hr_open(&options, &handle, &error);
  if (code == HR_EXIT_PASS) code = hr_run_cases(handle, &output, &error);
  if (*error.text) fprintf(stderr, "%s\n", error.text);
  hr_close(handle);
  return (int)code;
}
