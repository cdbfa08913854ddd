// The last word of --strict and of the summary, on the model as it will be written.
#ifndef QF_PASSES_VERIFY_FLOAT_OPS_H
#define QF_PASSES_VERIFY_FLOAT_OPS_H

#include "ir/pass.h"

// Fails the pass at each op that computes with any float type, although the job's recipe asks for integers.
void qf_refuse_float_ops(QfPassRun *run);
// Completes the job's report: each op that computes with floats, and is not in it yet, gets a decision.
void qf_report_float_ops(QfPassRun *run);

#endif
