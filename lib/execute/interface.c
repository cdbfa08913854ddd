// What a model takes and gives, read from its module.
#include "execute/interface.h"

#include <mlir-c/Dialect/Quant.h>
#include <string.h>

#include "constants/constant.h"
#include "execute/variables.h"
#include "ir/tensors.h"

QfPort qf_port_of_type(MlirType type) {
  static const char kinds[] = {
      [QF_ELEMENT_FLOAT] = 'f', [QF_ELEMENT_INT] = 'i', [QF_ELEMENT_UINT] = 'u', [QF_ELEMENT_BOOL] = 'b'};
  QfTensorType tensor = qf_tensor_type(type);
  QfPort port = {.dims.rank = QF_MAX(tensor.rank, 0)};
  memcpy(port.dims.sizes, tensor.shape, (size_t)port.dims.rank * sizeof(int64_t));
  for (QfDtype dtype = 0; dtype < QF_DTYPE_COUNT; dtype++) {
    const QfDtypeTraits *traits = qf_dtype(dtype);
    if (traits->kind != kinds[tensor.kind] || (dtype != QF_DTYPE_BOOL && (int)traits->size * 8 != tensor.bits))
      continue;
    port.is_supported = true;
    port.type = dtype;
  }
  if (tensor.quantized && mlirTypeIsAUniformQuantizedType(tensor.element)) {
    port.scale = mlirUniformQuantizedTypeGetScale(tensor.element);
    port.zero_point = mlirUniformQuantizedTypeGetZeroPoint(tensor.element);
  }
  return port;
}

void qf_port_decode(const QfPort *port, const QfArray *array, float *out_values) {
  size_t count = qf_dims_count(&array->dims);
  double misfit;
  qf_dtype_convert(array->type, array->data, QF_DTYPE_FLOAT32, out_values, count, &misfit);
  float scale = (float)port->scale, zero_point = (float)port->zero_point;
  for (size_t i = 0; scale != 0 && i < count; i++) out_values[i] = (out_values[i] - zero_point) * scale;
}

static QfPort read_port(QfArena *arena, MlirValue value, MlirAttribute attributes) {
  QfPort port = qf_port_of_type(mlirValueGetType(value));
  MlirAttribute name = qf_item(qf_entry(attributes, "tf_saved_model.index_path"), 0);
  port.name = qf_arena_format(arena, "%s", qf_as_string(name, qf_tensor_name(value)));
  return port;
}

static QfEntry read_entry(QfArena *arena, MlirOperation function, size_t number, const char *name) {
  MlirBlock body = qf_op_block(function, 0);
  MlirOperation end = qf_function_return(function);
  intptr_t input_count = mlirBlockGetNumArguments(body), output_count = mlirOperationGetNumOperands(end);
  QfPort *inputs = QF_NEW(arena, QfPort, (size_t)(input_count + output_count)), *outputs = inputs + input_count;
  for (intptr_t i = 0; i < input_count; i++) {
    inputs[i] = read_port(arena, mlirBlockGetArgument(body, i), qf_item(qf_attr(function, "arg_attrs"), i));
  }
  for (intptr_t i = 0; i < output_count; i++) {
    outputs[i] = read_port(arena, mlirOperationGetOperand(end, i), qf_item(qf_attr(function, "res_attrs"), i));
  }
  return (QfEntry){
      qf_arena_format(arena, "%s", name), number, inputs, outputs, (size_t)input_count, (size_t)output_count};
}

static bool writes_state(QfArena *arena, MlirOperation function) {
  QfOps ops = qf_ops_within(arena, function);
  QF_EACH (op, &ops) {
    if (qf_has_attr(*op, QF_VARIABLE) || qf_assigns_variable(*op)) return true;
  }
  return false;
}

static bool has_state(QfArena *arena, const QfCallGraph *graph, size_t function) {
  QfFunctionNumbers reached = qf_functions_reached(arena, graph, graph->functions.items[function], false);
  QF_PUSH(arena, &reached, function);
  QF_EACH (number, &reached) {
    if (writes_state(arena, graph->functions.items[*number])) return true;
  }
  return false;
}

static QfSignatureSpec describe_inputs(QfArena *arena, const QfEntry *entry, bool stateful) {
  QfInputSpec *inputs = QF_NEW(arena, QfInputSpec, entry->input_count);
  for (size_t i = 0; i < entry->input_count; i++) {
    const QfPort *port = &entry->inputs[i];
    inputs[i] = (QfInputSpec){port->name, port->scale != 0 ? QF_DTYPE_FLOAT32 : port->type, port->dims};
  }
  return (QfSignatureSpec){entry->name, inputs, entry->input_count, stateful};
}

QfStatus qf_interface_read(QfArena *arena, MlirModule module, QfInterface *out_interface) {
  QfArena scratch = {0};
  QfCallGraph graph = qf_call_graph(&scratch, module);
  QF_VEC(QfEntry) entries = {0};
  for (size_t i = 0; i < graph.functions.count; i++) {
    MlirOperation function = graph.functions.items[i];
    MlirAttribute names = qf_attr(function, "tf_saved_model.exported_names");
    for (intptr_t n = 0; n < qf_item_count(names) && qf_function_return(function).ptr; n++) {
      QF_PUSH(arena, &entries, read_entry(arena, function, i, qf_as_string(qf_item(names, n), "")));
    }
  }
  if (!entries.count && graph.functions.count && qf_function_return(graph.functions.items[0]).ptr) {
    QF_PUSH(arena, &entries, read_entry(arena, graph.functions.items[0], 0, ""));
  }
  QfSignatureSpec *signatures = QF_NEW(arena, QfSignatureSpec, entries.count);
  for (size_t i = 0; i < entries.count; i++) {
    signatures[i] = describe_inputs(arena, &entries.items[i], has_state(&scratch, &graph, entries.items[i].function));
  }
  qf_arena_free(&scratch);
  *out_interface = (QfInterface){entries.items, entries.count, {signatures, entries.count}};
  return entries.count ? QF_OK : qf_error("the model has no subgraph to run");
}
