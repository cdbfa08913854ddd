// qf-vectorize: linalg on tensors becomes fused and tiled vector code on memrefs.
#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/MemRef.h>
#include <mlir-c/Dialect/SCF.h>
#include <mlir-c/Dialect/Vector.h>
#include <string.h>

#include "codegen/emit_functions.h"
#include "codegen/optimize.h"
#include "codegen/passes.h"

typedef struct {
  QfIsaId isa;
} Options;

static const QfOption options[] = {
    QF_CHOICE_OPTION(Options, isa, "isa", "scalar", qf_isa_names,
                     "The instruction set to choose tiles and instructions for"),
    {0},
};

// Products go first, since they decide how an array is kept for all that read and write it.
static QfNests optimize(QfArena *arena, const QfNests *nests, const QfIsa *isa) {
  QfNests all = {0};
  QF_EACH (nest, nests) {
    qf_join_axes(*nest);
    QfNest *before = qf_prepare_products(*nest, isa);
    if (before) QF_PUSH(arena, &all, before);
    QF_PUSH(arena, &all, *nest);
  }
  QF_EACH (nest, &all) {
    qf_narrow_arithmetic(*nest, isa);
    qf_choose_tile(*nest, isa);
    qf_pack_weights(*nest);
  }
  return all;
}

static QfStatus vectorize_function(QfPassRun *run, QfDeclarations *declarations, MlirOperation function) {
  const QfIsa *isa = &qf_isas[((const Options *)run->options)->isa];
  // The names that this pass makes have a dot.
  if (!qf_is_function(function) || !qf_op_block(function, 0).ptr ||
      strchr(qf_as_string(qf_attr(function, "sym_name"), ""), '.'))
    return qf_refusal_at(run, function, qf_error("only functions with a body, and no dot in their name, are"));
  QfFunctionPlan plan;
  QfNests nests;
  QF_TRY(qf_list_tensors(run, function, &plan));
  qf_fuse_tensors(&plan, isa);
  qf_place_tensors(&plan);
  QF_TRY(qf_build_nests(run, &plan, &nests));
  nests = optimize(&run->arena, &nests, isa);
  qf_emit_functions(declarations, isa, function, &plan, &nests);
  return QF_OK;
}

static QfStatus run(QfPassRun *run) {
  MlirBlock body = qf_op_block(run->root, 0), aside = mlirBlockCreate(0, NULL, NULL);
  QfDeclarations declarations = {.b = qf_builder_at_end(aside, mlirOperationGetLocation(run->root))};
  QfStatus status = QF_OK;
  QF_EACH_OP (op, body) status = status ? status : vectorize_function(run, &declarations, op);
  if (!status) {
    QF_EACH_OP (op, body) mlirOperationDestroy(op);
    QF_EACH_OP (op, aside) {
      mlirOperationRemoveFromParent(op);
      mlirBlockAppendOwnedOperation(body, op);
    }
  }
  mlirBlockDestroy(aside);
  return status;
}

const QfPass qf_vectorize = {
    .name = "qf-vectorize",
    .summary = "Turn linalg on tensors into fused, tiled vector code on memrefs",
    .description =
        "Takes what `qf-lower-to-linalg` gives, with static shapes. Each function then takes its inputs and its "
        "outputs "
        "as flat memrefs, and calls a private function for each group of fused ops. Weights are packed into globals. "
        "The results keep every bit, but for float sums along the last axis, which are taken in lanes. "
        "[Compiling](compiling.md#as-passes) shows the whole pipeline.",
    .options = options,
    .options_size = sizeof(Options),
    .dialects = {mlirGetDialectHandle__arith__, mlirGetDialectHandle__memref__, mlirGetDialectHandle__scf__,
                 mlirGetDialectHandle__vector__},
    .run = run,
};
