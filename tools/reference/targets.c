// docs/targets.md: the ops and the limits of each target, from the rows that the passes read.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"
#include "targets/list.h"
#include "targets/stored_type.h"
#include "targets/support.h"

static const char introduction[] =
    "<!-- Generated from lib/targets/: run `cmake --build build --target docs` after changing it. -->\n"
    "# Ops by target\n\n"
    "`quantfold inspect MODEL --target T` checks a model against this page. [Deploying](deploying.md) shows the "
    "steps.\n\n"
    "A cell lists the forms in which the target runs the op. `hybrid` is int8 weights with float activations, and "
    "`yes` is\n"
    "an op that takes no floats. The `gpu` column has what the accelerator takes, and the `ethos-u` column what the "
    "NPU\n"
    "takes; the CPU beside it runs the rest of the `micro` column. LiteRT has every other op in float.\n\n"
    "The tests run each form in its runtime: LiteRT, its GPU accelerator on SwiftShader, and Micro's reference "
    "kernels.\n"
    "For `ethos-u` they compile it with Vela for an Ethos-U55. Ops marked † are not run on their own.\n\n";

// They call a subgraph, keep a resource or name their own kernel, or they are how the others get their integers.
static const char *const not_run_alone[] = {
    "tf.If",        "tfl.assign_variable", "tfl.call_once",  "tfl.custom", "tfl.dequantize",
    "tfl.quantize", "tfl.read_variable",   "tfl.var_handle", "tfl.while",
};

static bool is_run_alone(const char *name) {
  for (size_t i = 0; i < QF_COUNT(not_run_alone); i++)
    if (strcmp(name, not_run_alone[i]) == 0) return false;
  return strncmp(name, "stablehlo.", strlen("stablehlo.")) != 0;
}

// "CONV_2D"
static void add_op_name(QfText *text, const char *name) {
  const char *start = strncmp(name, "tf", 2) == 0 ? strchr(name, '.') + 1 : name;
  for (const char *at = start; *at; at++) qf_text_add(text, *at == '*' ? "\\*" : "%c", *at == '.' ? '_' : toupper(*at));
}

// Whether a fault rules the kernel out, whatever the op looks like.
static bool is_never_used(const QfTarget *target, const char *name, unsigned kernel) {
  for (; target; target = target->base)
    QF_EACH (fault, &target->faults) {
      if (!fault->when && fault->kind <= QF_AVOIDED && fault->kernels & kernel && !strcmp(fault->name, name))
        return true;
    }
  return false;
}

static uint32_t types_of(const QfTarget *target, const char *name) {
  const QfTarget *lister = target->accelerator ? target->accelerator : qf_op_lister(target);
  const QfOpSupport *support = lister ? qf_op_support(lister, name) : NULL;
  if (lister && !support) return 0;
  return support && support->types ? support->types : UINT32_MAX;
}

static bool takes_floats(const char *name) {
  for (const QfTarget *const *target = qf_targets; *target; target++)
    if (types_of(*target, name) && !(types_of(*target, name) & (F32 | I8))) return false;
  return true;
}

static void add_cell(QfText *text, const QfTarget *target, const char *name) {
  static const struct {
    const char *word;
    uint32_t type;
    unsigned trait;
  } forms[] = {{"hybrid", F32, QF_HYBRID}, {"int8", I8, QF_INT8}, {"int16", I16, QF_INT16}};
  uint32_t types = types_of(target, name);
  size_t start = text->size;
  if (!takes_floats(name) ? types : types & F32) qf_text_add(text, takes_floats(name) ? " float" : " yes");
  for (size_t i = 0; i < QF_COUNT(forms); i++) {
    if (types & forms[i].type && qf_kernel_named(target, name).traits & forms[i].trait &&
        !is_never_used(target, name, forms[i].trait))
      qf_text_add(text, " %s", forms[i].word);
  }
  qf_text_add(text, text->size == start ? " - |" : " |");
}

static int by_text(const void *a, const void *b) { return strcmp(*(const char *const *)a, *(const char *const *)b); }

// Sorted, with repeats.
static QfStrings op_names(QfArena *arena) {
  QfStrings names = {0};
  for (const QfTarget *const *at = qf_targets; *at; at++) {
    const QfTarget *lister = (*at)->accelerator ? (*at)->accelerator : *at;
    QF_EACH (op, &lister->ops) QF_PUSH(arena, &names, op->name);
    QF_EACH (row, &(*at)->rows) {
      if (row->traits & (QF_ANY_INTEGER | QF_HYBRID)) QF_PUSH(arena, &names, row->name);
    }
  }
  if (names.count) qsort((void *)names.items, names.count, sizeof *names.items, by_text);
  return names;
}

static void add_table(QfArena *arena, QfText *text) {
  qf_text_add(text, "| op |");
  for (const QfTarget *const *target = qf_targets; *target; target++) qf_text_add(text, " %s |", (*target)->name);
  qf_text_add(text, "\n|---|");
  for (const QfTarget *const *target = qf_targets; *target; target++) qf_text_add(text, "---|");
  QfStrings names = op_names(arena);
  QF_EACH (name, &names) {
    if (name > names.items && strcmp(*name, name[-1]) == 0) continue;
    qf_text_add(text, "\n| ");
    add_op_name(text, *name);
    qf_text_add(text, is_run_alone(*name) ? " |" : " † |");
    for (const QfTarget *const *target = qf_targets; *target; target++) add_cell(text, *target, *name);
  }
  qf_text_add(text, "\n");
}

// Neighbouring faults with one reason share a row.
static void add_faults(QfText *text, const QfTarget *target, const char *outcome) {
  const QfKernelFault *end = target->faults.items + target->faults.count;
  QF_EACH (fault, &target->faults) {
    if (fault->kind != QF_WRONG && fault->kind != QF_DOUBTFUL) continue;
    bool starts = fault == target->faults.items || strcmp(fault[-1].why, fault->why) != 0;
    qf_text_add(text, starts ? "| " : ", ");
    if (strcmp(fault->name, "*") == 0 || strcmp(fault->name, "tfl.*") == 0)
      qf_text_add(text, "any");
    else
      add_op_name(text, fault->name);
    if (fault + 1 == end || strcmp(fault[1].why, fault->why) != 0)
      qf_text_add(text, " | %s | %s |\n", fault->why,
                  fault->kind == QF_WRONG ? outcome : "stays float, unless `--strict`");
  }
}

static void add_ranks(QfText *text, const QfTarget *lister) {
  size_t limited = 0;
  QF_EACH (op, &lister->ops) limited += op->max_rank > 0;
  if (limited)
    qf_text_add(text, "\n%zu ops also limit their number of axes, and some need constants for their sizes or axes%s.\n",
                limited, QF_UNTRIED);
}

void add_targets_page(QfArena *arena, QfText *text) {
  qf_text_add(text, "%s", introduction);
  add_table(arena, text);
  for (const QfTarget *const *at = qf_targets; *at; at++) {
    const QfTarget *target = *at;
    if (!target->base) continue;
    qf_text_add(text, "\n## Limits of %s\n\nThose of `%s` hold too.\n\n| op | limit | past it |\n|---|---|---|\n",
                target->name, target->base->name);
    add_faults(text, target, "fails or is wrong");
    if (target->accelerator) add_faults(text, target->accelerator, "runs on the CPU");
    add_ranks(text, target->accelerator ? target->accelerator : target);
  }
}
