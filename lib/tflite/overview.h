// What a model holds, counted from its tables alone.
#ifndef QF_TFLITE_OVERVIEW_H
#define QF_TFLITE_OVERVIEW_H

#include "support/json.h"
#include "tflite/model.h"

// The signatures, ops, types, largest constants and metadata, as `inspect --json` shows them. The caller releases it.
json_t *qf_model_overview(const QfModel *model);

#endif
