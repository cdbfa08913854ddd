// What `--version` says after the program's name.
#ifndef QF_SUPPORT_VERSION_H
#define QF_SUPPORT_VERSION_H

#define QF_VERSION_TEXT QF_VERSION " (MLIR " QF_MLIR_VERSION ")"

#endif
