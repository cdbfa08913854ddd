// The few things that MLIR's C API lacks. Each binary compiles the parts that it needs.
#include "ir/bridge.h"

#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Support.h>

#ifdef QF_BRIDGE_COMPILER
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>

bool qf_bridge_knows_cpu(LLVMOpaqueTargetMachine *machine, const char *cpu) {
  return reinterpret_cast<llvm::TargetMachine *>(machine)->getMCSubtargetInfo()->isCPUStringValid(cpu);
}

bool qf_bridge_has_features(LLVMOpaqueTargetMachine *machine, const char *features) {
  return reinterpret_cast<llvm::TargetMachine *>(machine)->getMCSubtargetInfo()->checkFeatures(features);
}

#elif !defined(QF_BRIDGE_DRIVER) && !defined(QF_BRIDGE_PLUGIN)
#include <mlir/Dialect/Quant/IR/QuantTypes.h>
#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/DialectResourceBlobManager.h>

void qf_bridge_emit_warning(MlirLocation location, const char *message) {
  mlir::emitWarning(unwrap(location)) << message;
}

MlirStringRef qf_bridge_resource_data(MlirAttribute resource) {
  llvm::ArrayRef<char> data = llvm::cast<mlir::DenseResourceElementsAttr>(unwrap(resource)).getData();
  return mlirStringRefCreate(data.data(), data.size());
}

MlirAttribute qf_bridge_resource_as(MlirAttribute resource, MlirType type) {
  auto handle = llvm::cast<mlir::DenseResourceElementsAttr>(unwrap(resource)).getRawHandle();
  return wrap(mlir::DenseResourceElementsAttr::get(llvm::cast<mlir::ShapedType>(unwrap(type)), handle));
}

MlirType qf_bridge_ranked_tensor(MlirType type, size_t *out_rank, const int64_t **out_sizes) {
  auto tensor = llvm::cast<mlir::RankedTensorType>(unwrap(type));
  *out_rank = tensor.getShape().size();
  *out_sizes = tensor.getShape().data();
  return wrap(tensor.getElementType());
}

void qf_bridge_axis_parameters(MlirType type, const double **out_scales, const int64_t **out_zero_points) {
  auto quantized = llvm::cast<mlir::quant::UniformQuantizedPerAxisType>(unwrap(type));
  *out_scales = quantized.getScales().data();
  *out_zero_points = quantized.getZeroPoints().data();
}

MlirAttribute qf_bridge_properties(MlirOperation op) { return wrap(unwrap(op)->getPropertiesAsAttribute()); }

void qf_bridge_set_properties(MlirOperation op, MlirAttribute dictionary) {
  (void)unwrap(op)->setPropertiesFromAttribute(unwrap(dictionary), nullptr);
}

#else
#include <mlir/CAPI/Pass.h>
#include <mlir/Pass/PassRegistry.h>

void qf_bridge_register_pass(const char *name, const char *help, QfBridgeAdd *add, const void *descriptor) {
  using OnError = llvm::function_ref<mlir::LogicalResult(const llvm::Twine &)>;
  auto build = [=](mlir::OpPassManager &manager, llvm::StringRef options, OnError on_error) {
    auto forward = [](MlirStringRef message, void *user) { (void)(*static_cast<OnError *>(user))(unwrap(message)); };
    return mlir::success(add(descriptor, wrap(options), wrap(&manager), forward, &on_error));
  };
  mlir::registerPassPipeline(name, help, build, [](auto) {});
}
#endif

#ifdef QF_BRIDGE_DRIVER
#include <mlir/InitAllDialects.h>
#include <mlir/InitAllExtensions.h>
#include <mlir/InitAllPasses.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

int qf_bridge_opt_main(int argc, char **argv, QfBridgeDrive *drive) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
  std::vector<char *> arguments(argv, argv + argc);
  arguments.insert(arguments.begin() + 1, const_cast<char *>("--allow-unregistered-dialect"));
  auto files = mlir::registerAndParseCLIOptions(argc + 1, arguments.data(), "Quantfold's passes on MLIR", registry);
  auto work = [&](const char *output) {
    return mlir::asMainReturnCode(mlir::MlirOptMain(argc + 1, arguments.data(), files.first, output, registry));
  };
  auto run = [](void *user, const char *output) { return (*static_cast<decltype(work) *>(user))(output); };
  return drive(files.first.c_str(), files.second.c_str(), run, &work);
}
#endif

#ifdef QF_BRIDGE_PLUGIN
#include <mlir/Tools/Plugins/PassPlugin.h>

extern "C" __attribute__((visibility("default"))) mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Quantfold", QF_VERSION, qf_register_passes};
}
#endif
