#include "harness/cli/paths.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#include "harness/base/file_guard.h"
#include "harness/base/text.h"

/* `fleet --out DIR` goes deepest, with DIR/cards/CARD/index.html. */
enum { PAGE_FOLDER_DEPTH = 2 };

static const char *text_of(const struct poptOption *option) {
  return (option->argInfo & POPT_ARG_MASK) == POPT_ARG_STRING ? *(const char **)option->arg : NULL;
}

static bool is_output(const struct poptOption *option) {
  static const char *const names[] = {"json", "junit", "markdown", "out", "save-profile", NULL};
  return text_of(option) && text_find(names, option->longName) >= 0;
}

static bool takes(const struct poptOption *option, const char *kind) {
  return option->argDescrip && strcmp(option->argDescrip, kind) == 0;
}

static bool is_database(const struct poptOption *option) {
  return text_of(option) && strcmp(option->longName, "db") == 0;
}

static bool is_page_file(const char *name) {
  return strcmp(name, "index.html") == 0 || strcmp(name, "plots.gnuplot") == 0 ||
         fnmatch("plot-*.svg", name, 0) == 0;
}

/* What is already there under a page's name may be a link to anything. */
static bool add_old_pages(const char *folder, int depth, diagnostic *error) {
  DIR *list = opendir(folder);
  bool ok = true;
  for (const struct dirent *entry; ok && list && (entry = readdir(list));) {
    char path[PATH_MAX];
    TEXT_SET(path, "%s/%s", folder, entry->d_name);
    if (is_page_file(entry->d_name)) {
      ok = file_guard_add_output("--out's", path, error);
    } else if (depth > 0 && *entry->d_name != '.' && entry->d_type != DT_REG) {
      ok = add_old_pages(path, depth - 1, error);
    }
  }
  if (list) closedir(list);
  return ok;
}

static bool check_not_a_new_page(const char *folder, const char *path, diagnostic *error) {
  char inside[PATH_MAX];
  char resolved[PATH_MAX];
  file_guard_resolve(folder, inside);
  file_guard_resolve(path, resolved);
  const bool is_folder = strcmp(resolved, inside) == 0;
  TEXT_APPEND(inside, "/");
  const bool is_page =
      strncmp(resolved, inside, strlen(inside)) == 0 && is_page_file(strrchr(resolved, '/') + 1);
  return !(is_folder || is_page) || bad_input(error, "--out %s would replace %s", folder, path);
}

static bool add_folder(const struct poptOption *folder, const struct poptOption *const *options,
                       diagnostic *error) {
  for (; *options; options++) {
    const bool written = *options != folder && (is_output(*options) || is_database(*options));
    if (written && !check_not_a_new_page(text_of(folder), text_of(*options), error)) return false;
  }
  return check_not_a_new_page(text_of(folder), command_db_path(), error) &&
         add_old_pages(text_of(folder), PAGE_FOLDER_DEPTH, error);
}

static bool add_file(const struct poptOption *option, bool *takes_stdout, diagnostic *error) {
  char name[64];
  TEXT_SET(name, "--%s", option->longName);
  *takes_stdout |= file_guard_is_stdout(text_of(option));
  return file_guard_add_output(name, text_of(option), error);
}

/* A word for another program may be --input=FILE. */
static bool check_words(const char *const *words, diagnostic *error) {
  for (; words && *words; words++) {
    const char *equals = **words == '-' ? strchr(*words, '=') : NULL;
    if (!file_guard_check_input(equals ? equals + 1 : *words, error)) return false;
  }
  return true;
}

static bool check_option(const struct poptOption *option, diagnostic *error) {
  if (is_database(option)) return file_guard_check_database(text_of(option), error);
  if (is_output(option) || !(takes(option, "FILE") || takes(option, "config.json"))) return true;
  if ((option->argInfo & POPT_ARG_MASK) == POPT_ARG_ARGV)
    return check_words(*(const char ***)option->arg, error);
  return !text_of(option) || file_guard_check_input(text_of(option), error);
}

bool paths_check(const struct poptOption *const *options, const char *const *inputs,
                 bool *takes_stdout, diagnostic *error) {
  bool ok = true;
  for (const struct poptOption *const *next = options; ok && *next; next++) {
    if (!is_output(*next)) continue;
    ok = takes(*next, "DIR") ? add_folder(*next, options, error)
                             : add_file(*next, takes_stdout, error);
  }
  for (; ok && *options; options++) ok = check_option(*options, error);
  return ok && file_guard_check_database(command_db_path(), error) && check_words(inputs, error) &&
         file_guard_check_input("/dev/stdin", error);
}
