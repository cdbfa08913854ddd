// From upstream dialects through LLVM to an object file.
#include "machine.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <mlir-c/Pass.h>
#include <mlir-c/RegisterEverything.h>
#include <mlir-c/Target/LLVMIR.h>
#include <string.h>

#include "ir/bridge.h"
#include "ir/context.h"

static const char to_llvm_dialect[] =
    "builtin.module(cse,convert-scf-to-cf,convert-math-to-llvm,convert-math-to-libm,"
    "convert-func-to-llvm{use-bare-ptr-memref-call-conv},convert-to-llvm,reconcile-unrealized-casts)";

// The code is tiled, unrolled and vectorized already, so LLVM's standard pipeline would only take longer.
static const char llvm_passes[] =
    "function(early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm),"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg),globaldce,constmerge";

static const char *take_message(QfArena *arena, char *message) {
  const char *copy = qf_arena_format(arena, "%s", message);
  LLVMDisposeMessage(message);
  return copy;
}

static bool has_architecture(const Machine *machine, const char *architecture) {
  const char *triple = machine->triple;
  if (!strncmp(triple, "arm64-", 6)) triple = "aarch64-";  // Apple's name for it.
  size_t size = strlen(architecture);
  return !strncmp(triple, architecture, size) && triple[size] == '-';
}

static QfIsaId choose_isa(const Machine *machine) {
  QfIsaId id = QF_ISA_COUNT - 1;
  while (qf_isas[id].architecture && !(has_architecture(machine, qf_isas[id].architecture) &&
                                       qf_bridge_has_features(machine->llvm, qf_isas[id].features)))
    id--;
  return id;
}

static LLVMTargetMachineRef create(LLVMTargetRef target, const char *triple, const char *cpu, const char *features) {
  // Firmware is linked at fixed addresses.
  LLVMRelocMode relocation =
      strstr(triple, "-none-") || strstr(triple, "-unknown-elf") ? LLVMRelocStatic : LLVMRelocPIC;
  return LLVMCreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelDefault, relocation,
                                 LLVMCodeModelDefault);
}

// LLVM would only warn of a name that it does not know, and go on without it.
static QfStatus check_cpu(LLVMTargetRef target, const char *triple, const char *cpu) {
  LLVMTargetMachineRef plain = create(target, triple, "", "");
  bool is_known = qf_bridge_knows_cpu(plain, cpu), is_narrow = false;
  LLVMDisposeTargetMachine(plain);
  if (is_known && !strncmp(triple, "x86_64", 6)) {
    LLVMTargetMachineRef chosen = create(target, triple, cpu, "");
    is_narrow = !qf_bridge_has_features(chosen, "+64bit");
    LLVMDisposeTargetMachine(chosen);
  }
  if (is_known && !is_narrow) return QF_OK;
  return qf_usage_error("--cpu: %s has no CPU '%s'; give its --triple too, or see `llc -mtriple=%s -mcpu=help`", triple,
                        cpu, triple);
}

// LLVM's other back ends are for accelerators, or for big-endian or 16-bit CPUs, which the packed weights do not suit.
static bool is_cpu(LLVMTargetRef target) {
  static const char *const names[] = {"x86",   "x86-64",  "arm",     "thumb", "aarch64",
                                      "arm64", "riscv32", "riscv64", "wasm32"};
  for (size_t i = 0; i < QF_COUNT(names); i++)
    if (!strcmp(LLVMGetTargetName(target), names[i])) return true;
  return false;
}

QfStatus machine_open(QfArena *arena, const char *triple, const char *cpu, Machine *out_machine) {
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargets();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllAsmPrinters();
  bool is_host = cpu ? !strcmp(cpu, "native") : !triple;
  triple = take_message(arena, triple ? LLVMNormalizeTargetTriple(triple) : LLVMGetDefaultTargetTriple());
  *out_machine = (Machine){.triple = triple, .cpu = is_host ? take_message(arena, LLVMGetHostCPUName()) : cpu};
  if (!out_machine->cpu) out_machine->cpu = has_architecture(out_machine, "x86_64") ? "x86-64" : "generic";
  LLVMTargetRef target;
  char *error = NULL;
  if (LLVMGetTargetFromTriple(triple, &target, &error))
    return qf_usage_error("--triple: %s", take_message(arena, error));
  if (!is_cpu(target)) return qf_usage_error("--triple: %s is none of x86, Arm, RISC-V and WebAssembly", triple);
  if (cpu) QF_TRY(check_cpu(target, triple, out_machine->cpu));
  // A virtual machine may lack features that its CPU's name implies.
  const char *features = is_host ? take_message(arena, LLVMGetHostCPUFeatures()) : "";
  out_machine->llvm = create(
      target, triple, cpu || is_host || has_architecture(out_machine, "x86_64") ? out_machine->cpu : "", features);
  out_machine->isa = choose_isa(out_machine);
  return QF_OK;
}

void machine_close(Machine *machine) {
  if (machine->llvm) LLVMDisposeTargetMachine(machine->llvm);
  *machine = (Machine){0};
}

static void ignore(MlirStringRef message, void *user) { (void)message, (void)user; }

static QfStatus translate(MlirModule module, LLVMContextRef context, LLVMModuleRef *out_module) {
  MlirContext mlir = mlirModuleGetContext(module);
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterAllDialects(registry);
  mlirContextAppendDialectRegistry(mlir, registry);
  mlirDialectRegistryDestroy(registry);
  mlirRegisterAllLLVMTranslations(mlir);
  mlirRegisterAllPasses();

  QfDiagnostics diagnostics;
  qf_diagnostics_begin(&diagnostics, mlir, NULL);
  MlirPassManager manager = mlirPassManagerCreate(mlir);
  mlirPassManagerEnableVerifier(manager, false);  // Once is enough.
  MlirOperation root = mlirModuleGetOperation(module);
  if (mlirOperationVerify(root) &&
      mlirLogicalResultIsSuccess(
          mlirParsePassPipeline(mlirPassManagerGetAsOpPassManager(manager), qf_ref(to_llvm_dialect), ignore, NULL)) &&
      mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, root)))
    *out_module = mlirTranslateModuleToLLVMIR(root, context);
  mlirPassManagerDestroy(manager);
  QF_TRY(qf_diagnostics_end(&diagnostics));
  return *out_module ? QF_OK : qf_error("the conversion to LLVM failed");
}

static void prepare(const Machine *machine, LLVMModuleRef module, const char *entry) {
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine->llvm);
  LLVMSetTarget(module, machine->triple);
  LLVMSetModuleDataLayout(module, layout);
  LLVMDisposeTargetData(layout);
  LLVMSetSourceFileName(module, entry, strlen(entry));
  // Unwinding tables would need a personality routine on Arm.
  unsigned kind = LLVMGetEnumAttributeKindForName("nounwind", strlen("nounwind"));
  LLVMAttributeRef never_unwinds = LLVMCreateEnumAttribute(LLVMGetModuleContext(module), kind, 0);
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function)) {
    if (LLVMIsDeclaration(function)) continue;
    LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex, never_unwinds);
    if (function != LLVMGetNamedFunction(module, entry)) LLVMSetLinkage(function, LLVMInternalLinkage);
  }
}

static QfStatus optimize(const Machine *machine, LLVMModuleRef module) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(module, llvm_passes, machine->llvm, options);
  LLVMDisposePassBuilderOptions(options);
  if (!error) return QF_OK;
  char *message = LLVMGetErrorMessage(error);
  QfStatus status = qf_error("LLVM: %s", message);
  LLVMDisposeErrorMessage(message);
  return status;
}

static QfStatus emit(const Machine *machine, LLVMModuleRef module, QfOutput *output) {
  char *error = NULL;
  LLVMMemoryBufferRef object;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine->llvm, module, LLVMObjectFile, &error, &object)) {
    QfStatus status = qf_error("LLVM: %s", error);
    LLVMDisposeMessage(error);
    return status;
  }
  QfStatus status = qf_output_append(output, LLVMGetBufferStart(object), LLVMGetBufferSize(object));
  LLVMDisposeMemoryBuffer(object);
  return status;
}

QfStatus machine_compile(const Machine *machine, MlirModule module, const char *entry, QfOutput *output) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef translated = NULL;
  QfStatus status = translate(module, context, &translated);
  if (!status) {
    prepare(machine, translated, entry);
    status = optimize(machine, translated);
  }
  if (!status) status = emit(machine, translated, output);
  LLVMContextDispose(context);
  return status;
}
