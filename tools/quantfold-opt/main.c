// `mlir-opt` with our passes.
#include <stdio.h>
#include <string.h>

#include "ir/bridge.h"

int main(int argc, char **argv) {
  if (argc == 2 && !strcmp(argv[1], "--version"))
    return puts("quantfold-opt " QF_VERSION " (MLIR " QF_MLIR_VERSION ")") < 0;
  qf_register_passes();
  return qf_bridge_opt_main(argc, argv);
}
