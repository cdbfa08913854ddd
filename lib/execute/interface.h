// What a model takes and gives, read from its module.
#ifndef QF_EXECUTE_INTERFACE_H
#define QF_EXECUTE_INTERFACE_H

#include <mlir-c/IR.h>

#include "samples/samples.h"

// An input or output as the model stores it.
typedef struct {
  const char *name;   // As in the signature; the tensor's name if the model has none.
  bool is_supported;  // False for strings and other types that QfDtype lacks.
  QfDtype type;
  QfDims dims;
  double scale;  // 0 unless it is quantized with one scale.
  int64_t zero_point;
} QfPort;

// A signature, or the main function of a model that has none. Its ports are in the function's order.
typedef struct {
  const char *name;
  size_t function;
  const QfPort *inputs, *outputs;
  size_t input_count, output_count;
} QfEntry;

typedef struct {
  const QfEntry *entries;
  size_t entry_count;
  QfModelInputs inputs;  // Signature i is entry i. A quantized input asks for float32.
} QfInterface;

// Everything is copied to the arena, so the interface may outlive the module.
QfStatus qf_interface_read(QfArena *arena, MlirModule module, QfInterface *out_interface);

// The port of a value's type, without a name.
QfPort qf_port_of_type(MlirType type);

// Writes an array that came from `port` as real numbers.
void qf_port_decode(const QfPort *port, const QfArray *array, float *out_values);

#endif
