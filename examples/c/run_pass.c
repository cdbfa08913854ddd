// Runs one of Quantfold's passes in a pass manager of its own, and prints the IR: run-pass FILE PASS [OPTIONS]
#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/Quant.h>
#include <quantfold/passes.h>
#include <stdio.h>

static void print(MlirStringRef text, void *stream) { fwrite(text.data, 1, text.length, stream); }

static bool run(MlirModule module, const char *name, const char *options) {
  MlirPass pass = quantfold_pass_create(name, options, print, stderr);
  if (!pass.ptr) return false;
  MlirPassManager manager = mlirPassManagerCreate(mlirModuleGetContext(module));
  mlirPassManagerAddOwnedPass(manager, pass);
  bool succeeded = mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, mlirModuleGetOperation(module)));
  mlirPassManagerDestroy(manager);
  if (succeeded) mlirOperationPrint(mlirModuleGetOperation(module), print, stdout);
  return succeeded;
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  MlirContext context = mlirContextCreate();
  mlirContextSetAllowUnregisteredDialects(context, true);
  mlirDialectHandleRegisterDialect(mlirGetDialectHandle__arith__(), context);
  mlirDialectHandleRegisterDialect(mlirGetDialectHandle__func__(), context);
  mlirDialectHandleRegisterDialect(mlirGetDialectHandle__quant__(), context);

  MlirModule module = mlirModuleCreateParseFromFile(context, mlirStringRefCreateFromCString(argv[1]));
  bool succeeded = module.ptr && run(module, argv[2], argv[3]);
  if (module.ptr) mlirModuleDestroy(module);
  mlirContextDestroy(context);
  return !succeeded;
}
