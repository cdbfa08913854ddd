// What the parts of the exporter share. It plans the tensors and buffers of all functions first, and then writes.
#ifndef QF_TFLITE_EXPORT_EXPORTER_H
#define QF_TFLITE_EXPORT_EXPORTER_H

#include "tflite/export/buffers.h"
#include "tflite/field_attributes.h"
#include "tflite/forms.h"

typedef struct QfExportedTensor {
  int32_t index;           // In the output, once the function is planned.
  int64_t imported_index;  // -1 if it has none, or another tensor took it.
  MlirType type;
  int stored_type;
  MlirAttribute info;
  MlirAttribute shape;  // What to allocate for the dynamic sizes; may be null.
  MlirAttribute range;  // The converter's statistics; may be null.
  QfBytes name;         // No `data` if it has none.
  const char *stem;     // The nearest name that was not derived.
  bool is_variable;
  QfBuffer *buffer;
  struct QfExportedTensor *block_scales;
  int64_t block_size;
} QfExportedTensor;

typedef struct {
  MlirOperation op;
  QfTfliteBuiltinOperator builtin;
  size_t code;
  intptr_t operand_count;
  QF_VEC(QfExportedTensor *) intermediates;
  const QfBuffer *large_options;
} QfExportedOp;

typedef struct {
  MlirOperation function;
  size_t index;
  QF_VEC(QfExportedTensor *) tensors;
  QF_VEC(QfExportedOp) ops;
  QfMap by_value, by_imported_index;
  QfMap interface_owners;  // From an imported index to the returned value that has it.
} QfExportedGraph;

typedef struct {
  MlirAttribute imported;  // Its dictionary in `qf.model`, or null.
  QfTfliteBuiltinOperator builtin;
  MlirAttribute custom_code;
  int64_t version;
} QfExportedCode;

typedef struct {
  QfFbRef vector;
  size_t size;
} QfWrittenBytes;

typedef struct {
  MlirContext context;
  MlirOperation module;
  QfArena arena;
  QfElementTypes types;
  QfBuiltinCache builtins;
  bool is_imported;  // The module has our attributes, so an absent vector was absent in the file.
  bool is_changed;   // Since it was imported.
  int runtime;       // The newest that any op needs.
  QF_VEC(QfExportedGraph) graphs;
  QfMap graphs_by_name;
  QF_VEC(QfExportedCode) codes;
  QfMap codes_by_key;  // To the position of the first code for that op.
  QF_VEC(QfWrittenBytes) dispatch_options;
  QfBuffers buffers;
  QfFbWriter writer;
  MlirOperation culprit;  // The op that was being worked on when an error arose.
} QfExporter;

// Takes a symbol or a string.
QfStatus qf_find_graph(const QfExporter *exporter, MlirAttribute name, const QfExportedGraph **out_graph);
// Sets a vector field, unless it is empty and was absent from the imported file.
void qf_set_indices(QfExporter *exporter, QfFbRecord *record, int slot, const int32_t *items, size_t count);
void qf_set_tables(QfExporter *exporter, QfFbRecord *record, int slot, const QfFbRef *items, size_t count);

// export_graphs.c
QfStatus qf_plan_graph(QfExporter *exporter, QfExportedGraph *graph);
QfStatus qf_write_graph(QfExporter *exporter, const QfExportedGraph *graph, QfFbRef *out_table);
// -1 for an absent operand.
static inline int32_t qf_index_of(const QfExportedGraph *graph, MlirValue value) {
  const QfExportedTensor *tensor = qf_map_get(&graph->by_value, QF_KEY(value));
  return tensor ? tensor->index : -1;
}

// export_plan_tensors.c
// Gives an argument or a result its tensor. `fallback_name` may be NULL.
QfStatus qf_plan_definition(QfExporter *exporter, QfExportedGraph *graph, MlirValue value, const char *fallback_name);
// Gives a constant its tensor when it is first read, and checks that any other value has one.
QfStatus qf_plan_use(QfExporter *exporter, QfExportedGraph *graph, MlirValue value, bool is_state);
// A tensor that is no value. A null `type` is taken from the dictionary.
QfStatus qf_plan_described(QfExporter *exporter, QfExportedGraph *graph, MlirAttribute info, MlirAttribute type,
                           QfExportedTensor **out_tensor);
// Orders and numbers the tensors.
void qf_number_tensors(QfExportedGraph *graph);

// export_tensors.c
QfStatus qf_write_tensor(QfExporter *exporter, const QfExportedGraph *graph, const QfExportedTensor *tensor,
                         QfFbRef *out_table);
// Where a tensor of the imported file is now.
QfStatus qf_remap_tensor(const QfExportedGraph *graph, MlirAttribute imported_index, int32_t *out_index);

// export_ops.c
QfStatus qf_write_operator(QfExporter *exporter, const QfExportedGraph *graph, const QfExportedOp *op,
                           QfFbRef *out_table);

// export_codes.c
QfStatus qf_restore_codes(QfExporter *exporter);
// Finds or adds the op's operator code, and raises its version.
QfStatus qf_plan_code(QfExporter *exporter, QfExportedOp *op);
// After all ops are planned. A runtime must know every op that the list names, even if it is gone from the graph.
void qf_drop_unused_codes(QfExporter *exporter);
QfStatus qf_write_codes(QfExporter *exporter, QfFbRecord *model);

// export_signatures.c
QfStatus qf_write_signatures(QfExporter *exporter, QfFbRecord *model);

// export_metadata.c
typedef struct {
  MlirAttribute name;
  size_t buffer;
} QfMetadataEntry;
typedef QF_VEC(QfMetadataEntry) QfMetadataEntries;

// Updates what derives from the ops, and gives the contents their buffers.
QfStatus qf_plan_metadata(QfExporter *exporter, QfMetadataEntries *out_entries);
QfStatus qf_write_metadata(QfExporter *exporter, const QfMetadataEntries *entries, QfFbRecord *model);

// export_trailer.c
// Writes what followed the imported model, after the model's `end`. It may change the tables.
QfStatus qf_write_trailer(QfExporter *exporter, QfOutput *output, uint64_t base, uint64_t end);

#endif
