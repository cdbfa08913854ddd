// Reads labels from text: one a line, all in one line, one-hot rows, or each after a file's name or a row's number.
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "samples/labels.h"

enum { MAX_QUOTED_LINE = 40, MAX_TITLE_LINES = 4, MAX_HEADING = 1024 };

// Brackets come from a printed list.
static const char separators[] = " \t,;|\"'[]";

typedef struct {
  size_t number;
  const char *text;
  const char *key;  // What precedes the last field; "" if nothing does.
  bool has_label;   // The last field is one.
  size_t fields, ones, zeros;
  int32_t *values;  // Of all fields; NULL unless each is a label.
  int32_t last;
} Line;

typedef QF_VEC(Line) Lines;

// numpy.savetxt writes 3 as 3.000000000000000000e+00.
static bool parse_label(const char *field, size_t length, int32_t *out_label) {
  char *end;
  double value = strtod(field, &end);
  if (end != field + length || value != trunc(value) || fabs(value) > INT32_MAX) return false;
  *out_label = (int32_t)value;
  return true;
}

static Line parse_line(QfArena *arena, size_t number, const char *text) {
  Line line = {.number = number, .text = text};
  QF_VEC(int32_t) values = {0};
  const char *start = text + strspn(text, separators), *key_end = start, *end = start;
  for (const char *at = start; *at; at = end + strspn(end, separators)) {
    key_end = end;
    end = at + strcspn(at, separators);
    line.fields++;
    line.has_label = parse_label(at, (size_t)(end - at), &line.last);
    if (!line.has_label) continue;
    QF_PUSH(arena, &values, line.last);
    line.ones += line.last == 1;
    line.zeros += line.last == 0;
  }
  line.key = qf_arena_copy(arena, start, (size_t)(key_end - start));
  line.values = values.count == line.fields ? values.items : NULL;
  return line;
}

// A wrong guess here changes the number of labels, which is held against the number of samples.
static bool is_title(const Line *line, size_t titles) {
  // pandas calls a column 0 unless told otherwise, and gives the column of row numbers no name.
  return titles < MAX_TITLE_LINES && (!line->has_label || !strcmp(line->text, ",0"));
}

// Where a table's heading puts the labels and the files' names. `separator` is 0 if there is no such heading.
typedef struct {
  char separator;
  size_t label, key;
} Columns;

static QfStrings split_cells(QfArena *arena, const char *text, char separator) {
  QfStrings cells = {0};
  bool is_quoted = false;
  for (const char *at = text, *start = text;; at++) {
    is_quoted ^= *at == '"';
    if (*at && (is_quoted || *at != separator)) continue;
    QF_PUSH(arena, &cells, qf_arena_copy(arena, start, (size_t)(at - start)));
    if (!*at) return cells;
    start = at + 1;
  }
}

// The first cell that holds one of the names; the number of cells if none does.
static size_t find_cell(QfArena *arena, const QfStrings *cells, const char *names) {
  const char *pattern = qf_arena_format(arena, "*([\" ])@(%s)*([\" ])", names);
  size_t at = 0;
  while (at < cells->count && fnmatch(pattern, cells->items[at], FNM_EXTMATCH | FNM_CASEFOLD) != 0) at++;
  return at;
}

static Columns find_columns(QfArena *arena, const char *heading) {
  char separator = heading[strcspn(heading, ",;\t|")];
  if (!separator || strlen(heading) > MAX_HEADING) return (Columns){0};
  QfStrings cells = split_cells(arena, heading, separator);
  size_t label = find_cell(arena, &cells, "label|labels|class|target|y|label_id|class_id");
  size_t key = find_cell(arena, &cells, "file|filename|file_name|path|filepath|image|image_id|name");
  if (label == cells.count) return (Columns){0};
  return (Columns){separator, label, key < cells.count ? key : label == 0};
}

static Line parse_row(QfArena *arena, size_t number, const char *text, Columns columns) {
  QfStrings cells = split_cells(arena, text, columns.separator);
  Line line = parse_line(arena, number, columns.label < cells.count ? cells.items[columns.label] : "");
  const char *key = columns.key < cells.count ? cells.items[columns.key] : "";
  key += strspn(key, separators);
  size_t length = strlen(key);
  while (length && strchr(separators, key[length - 1])) length--;
  return (Line){
      number,           text, qf_arena_copy(arena, key, length), line.has_label && line.fields == 1, .fields = 2,
      .last = line.last};
}

static Lines split_lines(QfArena *arena, char *rest) {
  Lines lines = {0};
  size_t titles = 0;
  Line title = {0};
  Columns columns = {0};
  for (size_t number = 1; rest; number++) {
    bool is_crlf = strncmp(rest + strcspn(rest, "\r\n"), "\r\n", 2) == 0;
    Line line = parse_line(arena, number, strsep(&rest, "\r\n"));
    if (is_crlf) rest++;
    if (!line.fields || line.text[0] == '#') continue;
    if (columns.separator) line = parse_row(arena, number, line.text, columns);
    if (lines.count || columns.separator || !is_title(&line, titles)) {
      QF_PUSH(arena, &lines, line);
      continue;
    }
    if (!titles++) title = line;
    columns = find_columns(arena, line.text);
  }
  // Titles with no label under them are what is wrong.
  if (titles && !columns.separator && (!lines.count || !lines.items[0].has_label))
    lines = (Lines){qf_arena_copy(arena, &title, sizeof title), 1, 1};
  return lines;
}

static QfStatus bad_line(const Line *line, const char *wanted) {
  return qf_error("line %zu is '%.*s', but each line holds %s", line->number, MAX_QUOTED_LINE, line->text, wanted);
}

// Rows of numbers with one width, each of which is one label or is one-hot.
static bool is_table(const Lines *lines) {
  QF_EACH (line, lines) {
    if (!line->values || line->fields != lines->items[0].fields) return false;
    if (lines->count > 1 && line->fields > 1 && (line->ones != 1 || line->zeros != line->fields - 1)) return false;
  }
  return true;
}

static QfStatus take_keyed(QfArena *arena, const Lines *lines, QfLabels *labels) {
  bool has_keys = lines->items[0].fields > 1;
  QF_EACH (line, lines) {
    if (!has_keys && (!line->has_label || line->fields > 1)) return bad_line(line, "the index of a class");
    if (has_keys && (!line->has_label || line->fields == 1 || (line->values && line->fields > 2)))
      return bad_line(line, "the index of a class: alone, one-hot, or after a file's name");
    QF_PUSH(arena, &labels->keys, line->key);
    QF_PUSH(arena, &labels->values, line->last);
  }
  labels->dims = (QfDims){1, {(int64_t)lines->count}};
  return QF_OK;
}

QfStatus qf_labels_parse(QfArena *arena, QfBytes text, QfLabels *labels) {
  if (text.size && memchr(text.data, 0, text.size)) return qf_error("it is neither a NumPy file nor UTF-8 text");
  char *copy = qf_arena_copy(arena, text.data, text.size);
  Lines lines = split_lines(arena, copy + (strncmp(copy, "\xef\xbb\xbf", 3) == 0 ? 3 : 0));
  if (!lines.count) return QF_OK;
  if (!is_table(&lines)) return take_keyed(arena, &lines, labels);
  QF_EACH (line, &lines) {
    for (size_t i = 0; i < line->fields; i++) QF_PUSH(arena, &labels->values, line->values[i]);
  }
  labels->dims = (QfDims){2, {(int64_t)lines.count, (int64_t)lines.items[0].fields}};
  return QF_OK;
}
