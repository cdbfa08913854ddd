// What the parts of the importer share. The model has been checked, so none of them fails.
#ifndef QF_TFLITE_IMPORT_IMPORTER_H
#define QF_TFLITE_IMPORT_IMPORTER_H

#include "ir/builder.h"
#include "tflite/field_attributes.h"
#include "tflite/forms.h"
#include "tflite/model.h"

typedef struct {
  MlirOperation op;
  size_t callees[2];  // The condition and the body.
} QfImportedLoop;

typedef struct {
  MlirContext context;
  QfArena arena;
  QfModel model;
  QfElementTypes types;
  MlirAttribute *function_names;  // A string for each subgraph.
  bool *buffer_used;
  bool *code_is_first;  // No earlier operator code is for the same op.
  bool numbers_ops;     // Metadata refers to ops by position.
  QfMap resources;
  size_t resource_count;
  QF_VEC(QfImportedLoop) loops;  // Their regions are filled once every function has its type.
} QfImporter;

typedef struct {
  MlirValue value;     // The latest, or null.
  MlirType type;       // Null until the tensor is first needed.
  MlirAttribute info;  // Its dictionary.
  bool is_written;     // By the caller or an op.
  bool is_read;
} QfImportedTensor;

// One subgraph on its way to a function.
typedef struct {
  QfImporter *importer;
  QfBuilder builder;
  QfFbVector tables;
  QfImportedTensor *tensors;
  MlirValue no_value;
} QfGraphImporter;

// A tensor that is about to be defined, by an op, as an argument, or only by its dictionary.
typedef struct {
  MlirType type;
  MlirAttribute info;
} QfDefinition;

QfDefinition qf_import_definition(QfGraphImporter *graph, size_t index);
// The value that an operand reads; -1 is the absent one. Makes a constant when it is first read.
MlirValue qf_import_operand(QfGraphImporter *graph, int64_t index);
MlirLocation qf_import_location(const QfGraphImporter *graph, size_t index);
// Bytes that are not a constant's elements, as a resource that points into the file.
MlirAttribute qf_import_raw_bytes(QfImporter *importer, QfBytes bytes);

void qf_import_operator(QfGraphImporter *graph, QfFbTable op, size_t position);
void qf_import_loop_regions(const QfImporter *importer, const QfOps *functions);

// Sets `qf.metadata` on the first function, if the model has TFLITE_METADATA.
void qf_import_port_metadata(QfImporter *importer, MlirOperation function);
// Adds the attributes of the signatures to the functions, and gives `qf.signatures`.
MlirAttribute qf_import_signatures(QfImporter *importer, const QfOps *functions);

#endif
