// What a user will accept, and whether a scorecard keeps to it.
#include "score/budget.h"

#include <math.h>

// In standard errors. Where a few samples hold most of an error, a small set tends to understate it, so a mean gets a
// wide margin. A share gets the margin that is right nineteen times in twenty.
#define MEAN_MARGIN 3.0
#define SHARE_MARGIN 1.65
#define CLEAR 2.0
// With no miss in n tries, the true share is below 3 / n, nineteen times in twenty.
#define RULE_OF_THREE 3.0
// A figure such as 19 in 20 must meet a limit of 95%.
#define ROUNDING 1e-9
enum { MIN_COUNT_FOR_A_MEAN = 30 };

const QfOption qf_budget_options[] = {
    QF_FLOAT_OPTION(QfBudget, limits[QF_NOISE_RATIO], "min-sqnr", NULL, "The SQNR that every output must keep",
                    .metavar = "DB"),
    QF_FLOAT_OPTION(QfBudget, limits[QF_CHANGED_SHARE], "min-agreement", NULL,
                    "The share of the float model's decisions that every output must keep", .metavar = "PERCENT"),
    QF_FLOAT_OPTION(QfBudget, limits[QF_DIVERGENCE], "max-kl", NULL,
                    "The largest KL divergence from the float model's probabilities", .metavar = "NATS"),
    {0},
};

static const struct {
  const char *flag, *unit;
  const char *needs;  // What an output must have for the limit to apply.
  bool is_share;
  double least, greatest;
} kinds[QF_COSTS] = {
    [QF_NOISE_RATIO] = {"--min-sqnr", " dB", "values", false, -INFINITY, INFINITY},
    [QF_CHANGED_SHARE] = {"--min-agreement", "% agreement", "decisions", true, 0, 100},
    [QF_DIVERGENCE] = {"--max-kl", " nats", "probabilities", false, 0, INFINITY},
    [QF_ACCURACY_DROP] = {"--max-accuracy-drop", " points less accuracy", "classes that fit the labels", true, 0, 100},
};

static double cost_of(QfCostKind kind, double figure) {
  if (kind == QF_NOISE_RATIO) return pow(10, -figure / 10);
  return kind == QF_CHANGED_SHARE ? 1 - figure / 100 : kind == QF_ACCURACY_DROP ? figure / 100 : figure;
}

static double figure_of(QfCostKind kind, double cost) {
  if (kind == QF_NOISE_RATIO) return -10 * log10(cost);
  return kind == QF_CHANGED_SHARE ? 100 * (1 - cost) : kind == QF_ACCURACY_DROP ? 100 * cost : cost;
}

bool qf_budget_has(const QfBudget *budget, QfCostKind kind) { return !isnan(budget->limits[kind]); }

QfStatus qf_budget_check(const QfBudget *budget) {
  for (QfCostKind kind = 0; kind < QF_COSTS; kind++) {
    double limit = budget->limits[kind];
    if (limit < kinds[kind].least || limit > kinds[kind].greatest)
      return qf_usage_error("%s: takes a number %s", kinds[kind].flag,
                            kinds[kind].is_share ? "from 0 to 100" : "of 0 or more");
  }
  double agreement = budget->limits[QF_CHANGED_SHARE];
  if (agreement > 0 && agreement < 1)
    return qf_usage_error("--min-agreement: takes a percentage, such as %g, not a share", 100 * agreement);
  return budget->max_metric_drop < 0 ? qf_usage_error("the metric's largest drop cannot be negative") : QF_OK;
}

bool qf_budget_needs_classes(const QfBudget *budget) {
  return qf_budget_has(budget, QF_CHANGED_SHARE) || qf_budget_has(budget, QF_DIVERGENCE) ||
         qf_budget_has(budget, QF_ACCURACY_DROP);
}

bool qf_budget_counts(const QfBudget *budget) {
  return qf_budget_has(budget, QF_CHANGED_SHARE) || qf_budget_has(budget, QF_ACCURACY_DROP) ||
         !isnan(budget->max_metric_drop);
}

bool qf_budget_is_empty(const QfBudget *budget) {
  return !qf_budget_has(budget, QF_NOISE_RATIO) && !qf_budget_needs_classes(budget) && isnan(budget->max_metric_drop);
}

QfStatus qf_budget_check_applies(const QfBudget *budget, const QfScorecard *card) {
  if (card->sqnr == -INFINITY) return QF_OK;  // Lost values leave nothing to count, and break any budget.
  for (QfCostKind kind = 0; kind < QF_COSTS; kind++) {
    if (qf_budget_has(budget, kind) && !qf_costliest_output(card, kind)) {
      return qf_usage_error(
          "%s: no output is known to have %s; say which does with --output-use NAME=softmax or NAME=sigmoid",
          kinds[kind].flag, kinds[kind].needs);
    }
  }
  return QF_OK;
}

static double doubted(QfCostKind kind, QfCost cost, QfDoubt doubt) {
  bool is_share = kinds[kind].is_share;
  double margin = is_share ? SHARE_MARGIN : MEAN_MARGIN, error = is_share ? qf_share_error(cost) : cost.error;
  switch (doubt) {
    case QF_WITH_MARGIN:
      return cost.value + margin * cost.error;
    case QF_AT_BEST:
      return cost.value - CLEAR * error;
    case QF_AT_WORST:
      return cost.value + (margin + (is_share ? CLEAR : 0)) * error;
    default:
      return cost.value;
  }
}

// The output that breaks the limit by most, or NULL.
static const QfOutputScore *find_breach(const QfBudget *budget, const QfScorecard *card, QfCostKind kind,
                                        QfDoubt doubt) {
  const QfOutputScore *worst = NULL;
  double highest = cost_of(kind, budget->limits[kind]) + (kinds[kind].is_share ? ROUNDING : 0);
  QF_EACH (output, &card->outputs) {
    double cost = output->difference.lost ? INFINITY : doubted(kind, output->costs[kind], doubt);
    if (cost > highest) highest = cost, worst = output;
  }
  return worst;
}

static bool breaks_metric(const QfBudget *budget, const QfScorecard *card) {
  return card->metric[QF_ORIGINAL] - card->metric[QF_QUANTIZED] > budget->max_metric_drop + ROUNDING;
}

bool qf_budget_holds(const QfBudget *budget, const QfScorecard *card, QfDoubt doubt) {
  for (QfCostKind kind = 0; kind < QF_COSTS; kind++) {
    if (find_breach(budget, card, kind, doubt)) return false;
  }
  return !breaks_metric(budget, card);
}

static const char *limit_text(QfArena *arena, const QfBudget *budget, QfCostKind kind) {
  return qf_arena_format(arena, "%s %g", kinds[kind].flag, budget->limits[kind]);
}

static const char *metric_limit_text(QfArena *arena, const QfBudget *budget) {
  return qf_arena_format(arena, "max_metric_drop=%g", budget->max_metric_drop);
}

QfBreach qf_budget_breach(QfArena *arena, const QfBudget *budget, const QfScorecard *card) {
  for (QfCostKind kind = 0; kind < QF_COSTS; kind++) {
    const QfOutputScore *output = find_breach(budget, card, kind, QF_AS_MEASURED);
    if (!output) continue;
    double figure = figure_of(kind, output->costs[kind].value);
    const char *measured =
        qf_arena_format(arena, kind == QF_DIVERGENCE ? "%.3g%s" : "%.1f%s", figure, kinds[kind].unit);
    return (QfBreach){limit_text(arena, budget, kind), output->difference.lost ? "lost values" : measured, output->name,
                      kind <= QF_CHANGED_SHARE};
  }
  if (!breaks_metric(budget, card)) return (QfBreach){0};
  double drop = card->metric[QF_ORIGINAL] - card->metric[QF_QUANTIZED];
  return (QfBreach){metric_limit_text(arena, budget), qf_arena_format(arena, "a drop of %.4g", drop), NULL, false};
}

static const char *too_few(QfArena *arena, const QfScorecard *card, const char *limit, double needed) {
  const char *remedy = isfinite(needed) ? qf_arena_format(arena, "that takes about %.0f", ceil(needed - ROUNDING))
                                        : "no number of them can show that";
  return qf_arena_format(arena, "%zu sample%s too few to show that %s holds on other data; %s", card->samples,
                         card->samples == 1 ? " is" : "s are", limit, remedy);
}

// An SQNR is a mean over many values even in one sample.
const char *qf_budget_shortfall(QfArena *arena, const QfBudget *budget, const QfScorecard *card) {
  for (QfCostKind kind = QF_NOISE_RATIO + 1; kind < QF_COSTS; kind++) {
    if (!qf_budget_has(budget, kind)) continue;
    double needed = kinds[kind].is_share ? RULE_OF_THREE / cost_of(kind, budget->limits[kind]) : MIN_COUNT_FOR_A_MEAN;
    QF_EACH (output, &card->outputs) {
      QfCost cost = output->costs[kind];
      if (!isnan(cost.value) && cost.count + ROUNDING < needed)
        return too_few(arena, card, limit_text(arena, budget, kind), needed / cost.count * (double)card->samples);
    }
  }
  if (isnan(budget->max_metric_drop) || card->samples >= MIN_COUNT_FOR_A_MEAN) return NULL;
  return too_few(arena, card, metric_limit_text(arena, budget), MIN_COUNT_FOR_A_MEAN);
}
