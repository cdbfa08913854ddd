// The kinds of source behind `qf_samples_open`.
#ifndef QF_SAMPLES_SOURCES_H
#define QF_SAMPLES_SOURCES_H

#include "samples/samples.h"

// `name` is the path that the user gave: a folder that holds `files`, or the one file itself. Both are copied.
QfStatus qf_array_source_open(const char *name, const QfStrings *files, const QfModelInputs *model,
                              QfSampleSource **out_source);
QfStatus qf_image_source_open(const char *name, const QfStrings *files, const QfModelInputs *model,
                              const QfImageOptions *options, QfSampleSource **out_source);

#endif
