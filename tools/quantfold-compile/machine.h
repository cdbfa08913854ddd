// LLVM's back end for one triple and CPU.
#ifndef QF_TOOLS_MACHINE_H
#define QF_TOOLS_MACHINE_H

#include <llvm-c/TargetMachine.h>
#include <mlir-c/IR.h>

#include "codegen/isa.h"
#include "support/output.h"

typedef struct {
  LLVMTargetMachineRef llvm;
  const char *triple, *cpu;
  QfIsaId isa;
} Machine;

// Either name may be NULL: with neither it is this machine, and with a triple alone the least CPU of that triple.
QfStatus machine_open(QfArena *arena, const char *triple, const char *cpu, Machine *out_machine);
// Takes `{0}`.
void machine_close(Machine *machine);

// Converts a module that `qf-plan-arena` has left, and writes its object file. Only `entry` is exported.
QfStatus machine_compile(const Machine *machine, MlirModule module, const char *entry, QfOutput *output);

#endif
