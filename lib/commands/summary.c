// The summary for people: decisions grouped by their cause.
#include "commands/summary.h"

#include <string.h>

#include "commands/score_report.h"

enum { MAX_WARNINGS = 20, MAX_GROUPS = 12, MAX_EXAMPLES = 3, MAX_NAME_BYTES = 40 };

typedef struct {
  const char *label;
  size_t count;
  uint64_t bytes;  // Of float weights.
  const QfDecision *examples[MAX_EXAMPLES];
} Group;

typedef struct {
  Group items[MAX_GROUPS];
  size_t count, decisions;
} Groups;

// Groups the decisions of a kind by their format or their reason; those that have none are left out.
static Groups group(const QfReport *report, QfDecisionKind kind, bool by_format) {
  Groups groups = {0};
  QF_EACH (decision, &report->decisions) {
    const char *label = by_format ? decision->format : decision->reason;
    if (decision->kind != kind || !label) continue;
    Group *found = groups.items;
    while (found < groups.items + groups.count && strcmp(found->label, label) != 0) found++;
    if (found == groups.items + MAX_GROUPS) {
      found--;
      label = "other causes, which --json lists";
    }
    groups.count += found == groups.items + groups.count;
    groups.decisions++;
    found->label = label;
    // A float weight has a format only if that is float16.
    found->bytes += (uint64_t)QF_MAX(decision->elements, 0) * (decision->format ? sizeof(uint16_t) : sizeof(float));
    if (found->count < MAX_EXAMPLES) found->examples[found->count] = decision;
    found->count++;
  }
  return groups;
}

// Names differ at their ends, so a long one loses its start.
static void add_example(QfText *text, const QfDecision *decision) {
  const char *name = decision->tensor ? decision->tensor : "", *op = decision->op ? decision->op : "";
  size_t size = strlen(name), cut = size > MAX_NAME_BYTES ? size - MAX_NAME_BYTES : 0;
  while (cut && (name[cut] & 0xC0) == 0x80) cut++;
  qf_text_add_printable(text, op, strlen(op));
  if (!size) return;
  qf_text_add(text, " '%s", cut ? "..." : "");
  qf_text_add_printable(text, name + cut, size - cut);
  qf_text_add(text, "'");
}

static void add_other_examples(QfText *text, const QfReport *report, const Group *cause) {
  const QfDecision *last = cause->examples[MAX_EXAMPLES - 1], *end = report->decisions.items + report->decisions.count;
  for (const QfDecision *next = last ? last + 1 : end; next < end; next++) {
    if (next->kind != last->kind || strcmp(next->reason, last->reason) != 0) continue;
    qf_text_add(text, "\n      ");
    add_example(text, next);
  }
}

static void add_reasons(QfText *text, const char *title, const QfReport *report, QfDecisionKind kind) {
  Groups groups = group(report, kind, false);
  if (groups.count) qf_text_add(text, "%s:\n", title);
  QF_EACH (cause, &groups) {
    qf_text_add(text, "  %zu ", cause->count);
    qf_text_add_printable(text, cause->label, strlen(cause->label));
    if (kind == QF_WEIGHT_FLOAT) {
      qf_text_add(text, " (");
      qf_text_add_size(text, cause->bytes);
      qf_text_add(text, ")");
    }
    for (size_t i = 0; i < QF_MIN(cause->count, MAX_EXAMPLES); i++) {
      qf_text_add(text, "\n      ");
      add_example(text, cause->examples[i]);
    }
    if (kind == QF_OP_ON_CPU)
      add_other_examples(text, report, cause);
    else if (cause->count > MAX_EXAMPLES)
      qf_text_add(text, " and %zu more", cause->count - MAX_EXAMPLES);
    qf_text_add(text, "\n");
  }
}

// "7 quantized (5 int8 per channel, 2 int8 per tensor), 3 float"
static void add_counts(QfText *text, const char *done, const Groups *formats, size_t count, size_t floats) {
  qf_text_add(text, "%zu %s", count, done);
  QF_EACH (format, formats) {
    qf_text_add(text, "%s", format == formats->items ? " (" : ", ");
    if (formats->count > 1) qf_text_add(text, "%zu ", format->count);
    qf_text_add(text, "%s", format->label);
  }
  if (formats->count) qf_text_add(text, ")");
  if (floats) qf_text_add(text, ", %zu float", floats);
}

static void add_board(QfText *text, const QfSummary *summary) {
  qf_text_add(text, "  flash    ");
  qf_text_add_size(text, summary->output_bytes);
  qf_text_add(text, ", besides the runtime's code\n  arena    about ");
  qf_text_add_size(text, summary->board.arena.bytes);
  qf_text_add(text, " with Micro's reference kernels%s\n",
              summary->board.arena.is_partial ? ", plus what the custom ops need" : "");
  if (summary->target->accelerator) qf_text_add(text, "           both before it is compiled for the accelerator\n");
}

static bool is_about_the_job(const QfDecision *decision) {
  return decision->kind == QF_NOTE && !decision->op && !decision->tensor;
}

static void add_check(const QfSummary *summary, QfText *text) {
  const QfScorecard *card = summary->card;
  if (summary->is_unmeasured)
    qf_text_add(text, "  accuracy not measured, since there are no samples (--calibration)\n");
  if (card && card->worst) {
    qf_text_add(text, "  SQNR     %.1f dB at the worst output, on %zu calibration sample%s\n", card->sqnr,
                card->samples, qf_plural((int64_t)card->samples));
    qf_text_add(text, "  verdict  %s\n", qf_verdict_names[qf_verdict(card)]);
    qf_card_add_readings(text, card, "      ");
  }
  if (summary->place.text) qf_text_add(text, "  ran      %s\n", summary->place.text);
}

void qf_summary_add_text(const QfSummary *summary, QfText *text) {
  const QfReport *report = summary->report;
  qf_text_add(text, "Wrote ");
  qf_text_add_printable(text, summary->output, strlen(summary->output));
  if (summary->board.header) {
    qf_text_add(text, " and ");
    qf_text_add_printable(text, summary->board.header, strlen(summary->board.header));
  }
  qf_text_add(text, " (%s", summary->scheme);
  if (summary->target->base) qf_text_add(text, ", for %s", summary->target->title);
  qf_text_add(text, ")\n  size     ");
  qf_text_add_size(text, summary->input_bytes);
  qf_text_add(text, " -> ");
  qf_text_add_size(text, summary->output_bytes);
  qf_text_add(text, " (%.0f%%)\n  weights  ", 100.0 * (double)summary->output_bytes / (double)summary->input_bytes);

  Groups weights = group(report, QF_WEIGHT_QUANTIZED, true), ops = group(report, QF_OP_INTEGER, true);
  size_t kept = qf_report_count(report, QF_WEIGHT_KEPT), float_ops = qf_report_count(report, QF_OP_FLOAT);
  size_t integer_ops = qf_report_count(report, QF_OP_INTEGER);
  add_counts(text, "quantized", &weights, qf_report_count(report, QF_WEIGHT_QUANTIZED),
             qf_report_count(report, QF_WEIGHT_FLOAT));
  if (kept) qf_text_add(text, ", %zu quantized already", kept);
  if (integer_ops || float_ops) {
    qf_text_add(text, "\n  ops      ");
    add_counts(text, "integer", &ops, integer_ops, float_ops);
  }
  Groups cleaned = group(report, QF_CLEANED, false);
  QF_EACH (kind, &cleaned)
    qf_text_add(text, "%s%s %zu", kind == cleaned.items ? "\n  cleaned  " : ", ", kind->label, kind->count);
  qf_text_add(text, "\n");
  if (summary->board.arena.bytes) add_board(text, summary);
  qf_account_add_text(&summary->samples, text);
  add_check(summary, text);
  add_reasons(text, "Weights that stay float", report, QF_WEIGHT_FLOAT);
  add_reasons(text, "Weights in another form than the scheme's", report, QF_WEIGHT_QUANTIZED);
  add_reasons(text, "Ops that stay float", report, QF_OP_FLOAT);
  add_reasons(text, "Ops that were rewritten for the target", report, QF_OP_REWRITTEN);
  add_reasons(text, "Ops that will run on the CPU", report, QF_OP_ON_CPU);
  QF_EACH (note, &report->decisions) {
    if (!is_about_the_job(note) || note->warns) continue;
    QfArena scratch = {0};
    qf_text_add(text, "Note: %s\n", qf_printable(&scratch, qf_decision_text(&scratch, note)));
    qf_arena_free(&scratch);
  }
}

static void warn_unchanged(const QfSummary *summary, const QfConsole *console) {
  QfText why = {0};
  Groups floats = group(summary->report, QF_WEIGHT_FLOAT, false);
  size_t kept = qf_report_count(summary->report, QF_WEIGHT_KEPT);
  if (kept) qf_text_add(&why, "%zu weight%s quantized already", kept, kept == 1 ? " is" : "s are");
  QF_EACH (cause, &floats)
    qf_text_add(&why, "%s%zu %s %s", why.size ? "; " : "", cause->count,
                cause->count == 1 ? "constant is" : "constants are", cause->label);
  qf_warn(console, "%s: nothing to quantize, so its ops and weights are written as they are: %s", summary->input,
          why.size ? why.data : "it has no float32 weights");
  qf_text_free(&why);
}

void qf_summary_warn(const QfSummary *summary, const QfConsole *console) {
  const QfReport *report = summary->report;
  QfArena arena = {0};
  size_t count = 0;
  QF_EACH (decision, &report->decisions) {
    if (!decision->warns || (!is_about_the_job(decision) && count++ >= MAX_WARNINGS)) continue;
    qf_warn(console, "%s%s", decision->kind == QF_BREACH ? "the input breaks a rule of the runtime: " : "",
            qf_decision_text(&arena, decision));
  }
  if (count > MAX_WARNINGS) qf_warn(console, "and %zu more, which --json lists", count - MAX_WARNINGS);
  if (!qf_report_count(report, QF_WEIGHT_QUANTIZED) && !qf_report_count(report, QF_OP_REWRITTEN) &&
      !qf_report_count(report, QF_OP_INTEGER))
    warn_unchanged(summary, console);
  qf_arena_free(&arena);
}
