// Imports what TFLITE_METADATA says of the model's inputs and outputs. Export writes the original bytes, not this.
#include <string.h>

#include "ir/ports.h"
#include "tflite/import/importer.h"

// The slots and values that are read, from metadata_schema.fbs.
enum { MODEL_SUBGRAPHS = 3, SUBGRAPH_INPUTS = 2, SUBGRAPH_OUTPUTS, FILE_TYPE = 2, AXIS_LABELS = 2 };
enum { PORT_NAME, PORT_DESCRIPTION, PORT_CONTENT = 3, PORT_UNITS, PORT_FILES = 6 };
enum { UNION_TAG, UNION_VALUE };
enum { UNIT_NORMALIZATION = 1, UNIT_SCORE_CALIBRATION };
enum { NORMALIZATION_MEAN, NORMALIZATION_STD };

// Every other slot counts as a byte that is never read, so the metadata of later versions opens too.
enum { SLOTS = 32 };
#define SCHEMA(name, ...) {(name), (const QfFbField[SLOTS]){__VA_ARGS__}, SLOTS}
#define TABLES(name_, schema) {.name = (name_), .kind = QF_FB_TABLE, .vector = true, .table = &(schema)}
#define FLOATS(name_) {.name = (name_), .kind = QF_FB_FLOAT32, .vector = true}

static const QfFbSchema normalization = SCHEMA("NormalizationOptions", FLOATS("mean"), FLOATS("std"));
static const QfFbChoice unit_kinds[256] = {[UNIT_NORMALIZATION] = {"NormalizationOptions", &normalization}};
static const QfFbChoices unit_options = {"ProcessUnitOptions", unit_kinds, QF_COUNT(unit_kinds)};
static const QfFbSchema unit = SCHEMA("ProcessUnit", {.name = "options_type", .kind = QF_FB_TAG},
                                      {.name = "options", .kind = QF_FB_UNION, .choices = &unit_options});
static const QfFbSchema content = SCHEMA("Content", {.name = "content_properties_type", .kind = QF_FB_TAG});
static const QfFbSchema file = SCHEMA("AssociatedFile", [FILE_TYPE] = {.name = "type", .kind = QF_FB_INT8});
static const QfFbSchema port =
    SCHEMA("TensorMetadata", {.name = "name", .kind = QF_FB_STRING}, {.name = "description", .kind = QF_FB_STRING},
           [PORT_CONTENT] = {.name = "content", .kind = QF_FB_TABLE, .table = &content},
           [PORT_UNITS] = TABLES("process_units", unit), [PORT_FILES] = TABLES("associated_files", file));
static const QfFbSchema subgraph = SCHEMA("SubGraphMetadata", [SUBGRAPH_INPUTS] = TABLES("input_tensor_metadata", port),
                                          [SUBGRAPH_OUTPUTS] = TABLES("output_tensor_metadata", port));
static const QfFbSchema model = SCHEMA("ModelMetadata", [MODEL_SUBGRAPHS] = TABLES("subgraph_metadata", subgraph));

// The first of the tables that has this value in the slot; an absent table if there is none.
static QfFbTable find_table(QfFbVector tables, int slot, int64_t value) {
  for (size_t i = 0; i < tables.count; i++) {
    if (qf_fb_int(qf_fb_table_at(tables, i), slot) == value) return qf_fb_table_at(tables, i);
  }
  return (QfFbTable){0};
}

static MlirAttribute import_numbers(MlirContext context, QfFbVector numbers) {
  MlirAttribute items[QF_MAX_IMAGE_CHANNELS];
  if (!numbers.count || numbers.count > QF_COUNT(items)) return (MlirAttribute){0};
  for (size_t i = 0; i < numbers.count; i++) items[i] = qf_f32_attr(context, qf_fb_float_at(numbers, i));
  return mlirArrayAttrGet(context, (intptr_t)numbers.count, items);
}

static MlirAttribute import_port(MlirContext context, QfFbTable table) {
  QfEntries entries = {.context = context};
  qf_entries_add(&entries, "name", qf_field_attr(context, table, PORT_NAME));
  qf_entries_add(&entries, "description", qf_field_attr(context, table, PORT_DESCRIPTION));
  int64_t kind = qf_fb_int(qf_fb_table(table, PORT_CONTENT), UNION_TAG);
  qf_entries_add(&entries, "content",
                 qf_string_attr(context, qf_port_content_names[kind < QF_CONTENT_COUNT ? kind : 0]));
  if (find_table(qf_fb_vector(table, PORT_FILES), FILE_TYPE, AXIS_LABELS).at)
    qf_entries_add(&entries, "labels", mlirUnitAttrGet(context));
  QfFbVector units = qf_fb_vector(table, PORT_UNITS);
  if (find_table(units, UNION_TAG, UNIT_SCORE_CALIBRATION).at)
    qf_entries_add(&entries, "score_calibration", mlirUnitAttrGet(context));
  QfFbTable normalizing = find_table(units, UNION_TAG, UNIT_NORMALIZATION);
  for (int slot = NORMALIZATION_MEAN; normalizing.at && slot <= NORMALIZATION_STD; slot++) {
    QfFbVector numbers = qf_fb_vector(qf_fb_table(normalizing, UNION_VALUE), slot);
    qf_entries_add(&entries, numbers.field->name, import_numbers(context, numbers));
  }
  return qf_entries_dictionary(&entries);
}

static MlirAttribute import_side(QfImporter *importer, QfFbVector ports) {
  MlirAttribute *items = QF_NEW(&importer->arena, MlirAttribute, ports.count);
  for (size_t i = 0; i < ports.count; i++) items[i] = import_port(importer->context, qf_fb_table_at(ports, i));
  return mlirArrayAttrGet(importer->context, (intptr_t)ports.count, items);
}

static bool open_metadata(QfBytes bytes, QfFbTable *out_root) {
  if (bytes.size < 8 || memcmp(bytes.data + 4, "M001", 4) != 0) return false;
  size_t end;
  QfStatus status = qf_fb_verify(bytes, &model, out_root, &end);
  bool is_sound = !status;
  qf_status_free(status);
  return is_sound;
}

void qf_import_port_metadata(QfImporter *importer, MlirOperation function) {
  QfFbTable entry = qf_model_find_metadata(&importer->model, "TFLITE_METADATA"), root;
  if (!entry.at) return;
  QfEntries entries = {.context = importer->context};
  // LiteRT runs the model whatever the metadata holds, so damage is no error.
  if (!open_metadata(qf_model_buffer(&importer->model, (size_t)qf_fb_int(entry, QF_FB_METADATA_BUFFER)), &root)) {
    qf_entries_add(&entries, "damaged", mlirUnitAttrGet(importer->context));
  } else if (qf_fb_vector(root, MODEL_SUBGRAPHS).count) {
    QfFbTable main = qf_fb_table_at(qf_fb_vector(root, MODEL_SUBGRAPHS), 0);
    qf_entries_add(&entries, qf_port_side_key(QF_INPUTS), import_side(importer, qf_fb_vector(main, SUBGRAPH_INPUTS)));
    qf_entries_add(&entries, qf_port_side_key(QF_OUTPUTS), import_side(importer, qf_fb_vector(main, SUBGRAPH_OUTPUTS)));
  }
  qf_set_attr(function, QF_METADATA, qf_entries_dictionary(&entries));
}
