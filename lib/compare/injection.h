// Gives the float model the error of one quantized layer, and no other.
#ifndef QF_COMPARE_INJECTION_H
#define QF_COMPARE_INJECTION_H

#include "compare/layer_list.h"

typedef struct {
  MlirValue original, disturbed;  // The second is null if nothing reads it yet.
  QfOps added;
} QfInjection;

// Changes the float module; false if the layer cannot be copied there. The caller undoes it in either case.
bool qf_inject_error(QfArena *arena, const QfLayerSite *site, const QfLayerComparison *layer,
                     QfInjection *out_injection);
void qf_injection_undo(QfInjection *injection);

#endif
