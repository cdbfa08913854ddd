// What a user will accept, and whether a scorecard keeps to it.
#ifndef QF_SCORE_BUDGET_H
#define QF_SCORE_BUDGET_H

#include "score/scorecard.h"

// In the flags' units. NaN is no limit.
typedef struct {
  double limits[QF_COSTS];  // dB, percent, nats and points.
  double max_metric_drop;
} QfBudget;

// --min-sqnr, --min-agreement and --max-kl.
extern const QfOption qf_budget_options[];

// Refuses limits that make no sense.
QfStatus qf_budget_check(const QfBudget *budget);
bool qf_budget_has(const QfBudget *budget, QfCostKind kind);
bool qf_budget_is_empty(const QfBudget *budget);
// Whether a limit needs probabilities or decisions.
bool qf_budget_needs_classes(const QfBudget *budget);
// Whether a limit is on something that is counted, and so takes every sample there is to judge.
bool qf_budget_counts(const QfBudget *budget);
// Fails if a limit applies to no output.
QfStatus qf_budget_check_applies(const QfBudget *budget, const QfScorecard *card);

// How the luck of the samples is allowed for.
typedef enum {
  QF_AS_MEASURED,
  QF_WITH_MARGIN,  // For a search, which would otherwise pick the model that was lucky.
  QF_AT_BEST,      // If the budget fails even so, more samples will not save it.
  QF_AT_WORST,     // If it holds even so, more samples will not break it.
} QfDoubt;

bool qf_budget_holds(const QfBudget *budget, const QfScorecard *card, QfDoubt doubt);

typedef struct {
  const char *limit;     // "--min-sqnr 20"; NULL if the budget holds.
  const char *measured;  // "17.25 dB"
  const char *output;    // Its name; NULL for the metric.
  bool is_floor;         // The figure is too low, and not too high.
} QfBreach;

// The first limit that the figures break as they were measured. The strings live in the arena.
QfBreach qf_budget_breach(QfArena *arena, const QfBudget *budget, const QfScorecard *card);
// Why the samples are too few to show that the budget holds, or NULL. It lives in the arena.
const char *qf_budget_shortfall(QfArena *arena, const QfBudget *budget, const QfScorecard *card);

#endif
