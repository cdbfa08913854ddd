// Runs a quantized model beside its float original on a few samples, so that no broken model goes unnoticed.
#ifndef QF_SCORE_SPOT_CHECK_H
#define QF_SCORE_SPOT_CHECK_H

#include "execute/runner.h"

typedef struct {
  size_t samples;
  double sqnr;         // Of the worst output, in dB. +inf if all are equal, -inf if one stopped being finite.
  const char *output;  // Its name, which belongs to the float program.
} QfSpotCheck;

// Fails if LiteRT cannot load or run the quantized model.
QfStatus qf_spot_check(QfRunner *runner, const QfProgram *original, const QfProgram *quantized, QfSpotCheck *out_check);

#endif
