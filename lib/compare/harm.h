// Finds the harm that each layer's own error does to the outputs.
#ifndef QF_COMPARE_HARM_H
#define QF_COMPARE_HARM_H

#include "compare/layer_list.h"

// Estimates it for all layers from their measured errors, and then measures it for the worst few.
QfStatus qf_find_harm(const QfLayerStudy *study, const QfLayerSites *sites, QfComparison *comparison);

#endif
