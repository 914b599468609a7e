#include "harness/history/report/report.h"

#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/history/report/render.h"
#include "harness/history/report/sections/sections.h"

extern const char *const report_scripts[];

static const struct {
  const char *id, *link, *heading, *lead;
  void (*write)(page *self);
} sections[] = {
    {"verdict", NULL, NULL, NULL, verdict_write},
    {"matrix", "Matrix", NULL, NULL, matrix_write},
    {"findings", "Changes", "What changed?", NULL, findings_write},
    {"failures", "Failures", "What fails now?", NULL, failures_write},
    {"history", "History", "How did each finding come about?", NULL, histories_write},
    {"before-after", "Before and after", "Before and after", NULL, before_after_write},
    {"counters", "Counters", "What does each kernel cost?",
     "Counters come from the simulator, and registers and spills from the compiler. They are signs "
     "of speed, not times. Less is better.",
     costs_write},
    {"speed", "Speed", "How fast?", NULL, speed_write},
    {"limits", "Limits", "How close to the limits?",
     "The most that each op uses of a block's shared memory, and of its tolerance. Open one for "
     "its "
     "plots.",
     margins_write},
    {"steps", "Steps", "Earlier steps",
     "These came before the head, in its own line of history. They are not findings.", steps_write},
    {"runs", "Runs", "Runs", NULL, runs_table_write},
};

enum { SECTION_COUNT = COUNT_OF(sections) };

/* Returns the section's HTML, for the caller to free, or NULL if it has none. */
static char *draft_section(page *self, int index) {
  FILE *whole = self->html;
  char *text = NULL;
  size_t bytes = 0;
  self->html = open_memstream(&text, &bytes);
  if (self->html) sections[index].write(self);
  if (!self->html || fclose(self->html) != 0) (void)out_of_memory(&self->error);
  self->html = whole;
  if (bytes) return text;
  free(text);
  return NULL;
}

static void write_sections(page *self, const void *unused) {
  (void)unused;
  char *drafts[SECTION_COUNT];
  page_printf(self, "<nav><a href=#verdict><b>Headroom</b></a><div>");
  for (int i = 0; i < SECTION_COUNT; i++) {
    drafts[i] = draft_section(self, i);
    if (!drafts[i] || !sections[i].link) continue;
    page_printf(self, "<a href=#%s>%s</a>", sections[i].id, sections[i].link);
  }
  page_printf(self, "</div></nav><main>\n");
  for (int i = 0; i < SECTION_COUNT; i++) {
    if (!drafts[i]) continue;
    page_printf(self, "<section id=%s>", sections[i].id);
    if (sections[i].heading) page_printf(self, "<h2>%s</h2>", sections[i].heading);
    if (sections[i].lead) page_printf(self, "<p class=lead>%s</p>", sections[i].lead);
    fputs(drafts[i], self->html);
    page_printf(self, "</section>\n");
    free(drafts[i]);
  }
  fprintf(self->html, "</main><script>\n%s</script>", report_scripts[0]);
}

bool report_write(const gate_request *request, const char *folder, diagnostic *error) {
  gate_outcome gate = {0};
  survey data = {0};
  report_past past = {0};
  /* The gate goes first, so that its working memory is free again before the survey. */
  const bool ok = render_available(error) && gate_run(request, &gate, error) &&
                  survey_read(request, &gate, &data, error) && past_read(&gate, &past, error) &&
                  render_page((page){.data = &data, .gate = &gate, .past = &past}, folder,
                              "Headroom report", write_sections, NULL, error);
  past_free(&past);
  survey_free(&data);
  gate_free(&gate);
  return ok;
}
