// Runs a quantized model beside its float original on a few samples, so that no broken model goes unnoticed.
#ifndef QF_SCORE_SPOT_CHECK_H
#define QF_SCORE_SPOT_CHECK_H

#include "score/scorer.h"

// Fails if LiteRT cannot load or run the quantized model. The card lives in the arena.
QfStatus qf_spot_check(QfArena *arena, QfRunner *runner, const QfProgram *original, const QfProgram *quantized,
                       QfMeanings meanings, QfScorecard *out_card);

#endif
