// The page of `compare` and `tune`: one file, made around the command's JSON.
#include "commands/page.h"

#include <stdlib.h>
#include <string.h>

static const unsigned char page_bytes[] = {
#include "page.html.inc"
    0};

static void add_page(QfText *page, const json_t *json) {
  static const char slot[] = "@REPORT@";
  const char *start = (const char *)page_bytes, *at = strstr(start, slot);
  qf_text_add_bytes(page, start, (size_t)(at - start));
  // With no '<' in it, no name can end the script element that holds the data.
  char *data = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(6));
  for (char *rest = data; rest;) {
    const char *piece = strsep(&rest, "<");
    qf_text_add(page, "%s%s", piece, rest ? "\\u003c" : "");
  }
  free(data);
  qf_text_add(page, "%s", at + strlen(slot));
}

QfStatus qf_page_open(const char *path, QfOutput **out_output) {
  *out_output = NULL;
  if (!path) return QF_OK;
  if (!strcmp(path, "-")) return qf_usage_error("--html: needs a file, since the summary goes to standard output");
  return qf_output_open(path, out_output);
}

QfStatus qf_page_write(QfOutput *output, const json_t *json) {
  if (!output) return QF_OK;
  QfText page = {0};
  add_page(&page, json);
  QfStatus status = qf_output_append(output, page.data, page.size);
  qf_text_free(&page);
  return status ? status : qf_output_commit(output);
}
