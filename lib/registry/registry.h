// The one list of passes, for the driver, the plugin and passes.h.
#ifndef QF_REGISTRY_REGISTRY_H
#define QF_REGISTRY_REGISTRY_H

#include "ir/pass.h"

// Ends with NULL. The build makes it from the descriptors in lib/.
extern const QfPass *const qf_passes[];

#endif
