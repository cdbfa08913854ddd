// Rounds weights by GPTQ, and puts the results in place of the deferred ones.
#ifndef QF_PASSES_ROUNDING_COMPENSATION_H
#define QF_PASSES_ROUNDING_COMPENSATION_H

#include "passes/rounding/sampler.h"

// Its arrays come from `qf_alloc`. `{0}` stands for a weight that stays as it is.
typedef struct {
  void *scales;
  uint8_t *bytes;
  double *shifts;  // For each output, what the rounding adds to its mean.
} QfCompensated;

static inline size_t qf_rounded_size(const QfRoundedWeight *weight) {
  return qf_packed_size((size_t)weight->source.type.count, (unsigned)weight->scales.format->bits);
}
// Whether compensation chooses the scales again, now that it knows which columns matter.
static inline bool qf_gets_new_scales(const QfRoundedWeight *weight) {
  return qf_is_low_bit(weight->scales.format) && !qf_has_integer_reader(weight);
}

// compensation.c. `grams` has the sums of each weight's inputs. A weight whose inputs were all zero, or never seen,
// gets no result. The caller frees the results, also after an error.
QfStatus qf_compensate_weights(const QfJob *job, const QfBlas *blas, const QfRoundedWeight *weights,
                               const QfGram *const *grams, size_t count, QfCompensated *out_results);
void qf_compensated_free(QfCompensated *result);

// replace.c
// Whether each op that reads the weight has a bias that can take the mean of the error.
bool qf_can_shift_biases(const QfRoundedWeight *weight);
// Makes the weight's ops constants, and corrects those biases.
QfStatus qf_replace_with_compensated(const QfRoundedWeight *weight, const QfCompensated *result);

// cache.c
// A key for each weight, from its values and all else that its result depends on, but for the samples.
QfStatus qf_compensation_keys(const QfJob *job, const QfRoundedWeight *weights, size_t count, uint64_t *out_keys);
// Adds a copy, which `qf_map_get` finds in `by_content`.
void qf_compensation_cache_add(QfCompensationCache *cache, uint64_t key, const QfRoundedWeight *weight,
                               const QfCompensated *result);

#endif
