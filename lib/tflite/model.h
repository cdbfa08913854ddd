// A .tflite file that has been checked, so that its tables and the indices in them can be followed without care.
#ifndef QF_TFLITE_MODEL_H
#define QF_TFLITE_MODEL_H

#include "tflite/schema_tables.h"

// Points into the file's bytes.
typedef struct {
  QfBytes bytes;
  QfFbTable root;
  QfFbVector codes, subgraphs, buffers;
  QfBytes trailer;  // What follows the model, such as a zip of labels.
} QfModel;

// Refuses what is foreign, damaged, unknown or beyond the limits. The caller puts the file's name before an error.
QfStatus qf_model_open(QfBytes bytes, QfModel *out_model);

// Empty for buffer 0, whatever it holds.
QfBytes qf_model_tensor_data(const QfModel *model, QfFbTable tensor);
// From inside the flatbuffer or after it.
QfBytes qf_model_buffer(const QfModel *model, size_t index);
// The custom options that lie after the flatbuffer; no `data` if there are none.
QfBytes qf_model_large_options(const QfModel *model, QfFbTable op);
// The first entry of that name; an absent table if there is none.
QfFbTable qf_model_find_metadata(const QfModel *model, const char *name);

QfFbTable qf_operator_code(const QfModel *model, QfFbTable op);
QfTfliteBuiltinOperator qf_builtin_of(QfFbTable code);
// From whichever of the two unions the op uses. It has no schema if the op has no options.
QfFbTable qf_operator_options(QfFbTable op);
// Of the allocated shape; -1 if a size is negative.
int64_t qf_tensor_elements(QfFbTable tensor);
// A string field; "" if it is absent.
const char *qf_fb_string(QfFbTable table, int slot);

#endif
