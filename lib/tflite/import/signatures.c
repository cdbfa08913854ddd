// Imports signatures: in the converter's attributes on the functions, and whole in `qf.signatures`.
#include "tflite/import/importer.h"

// The inputs or the outputs of one subgraph.
typedef struct {
  QfMap positions;       // From a tensor's index to its first position.
  MlirAttribute *names;  // From the subgraph's first signature.
  size_t count;
} SubgraphPorts;

typedef struct {
  SubgraphPorts sides[2];
  QF_VEC(MlirAttribute) keys;
} Interface;

static void index_side(QfArena *arena, QfFbVector tensors, SubgraphPorts *side) {
  side->count = tensors.count;
  side->names = QF_NEW(arena, MlirAttribute, tensors.count);
  for (size_t i = tensors.count; i-- > 0;)
    qf_map_put(arena, &side->positions, (uint64_t)qf_fb_int_at(tensors, i), qf_arena_copy(arena, &i, sizeof i));
}

// Positions outlast passes, which may put another tensor at the interface.
static MlirAttribute import_side(QfImporter *importer, QfFbVector maps, QfFbVector tensors, SubgraphPorts *side,
                                 bool is_first) {
  if (!maps.count) return (MlirAttribute){0};
  MlirAttribute *items = QF_NEW(&importer->arena, MlirAttribute, maps.count);
  for (size_t i = 0; i < maps.count; i++) {
    QfFbTable map = qf_fb_table_at(maps, i);
    int64_t tensor = qf_fb_int(map, QF_FB_TENSOR_MAP_TENSOR_INDEX);
    const size_t *position = qf_map_get(&side->positions, (uint64_t)tensor);
    if (i < side->count && qf_fb_int_at(tensors, i) == tensor) position = &i;  // It may be listed twice.
    MlirAttribute name = qf_field_attr(importer->context, map, QF_FB_TENSOR_MAP_NAME);
    if (position && is_first && !side->names[*position].ptr) side->names[*position] = name;
    QfEntries entries = {.context = importer->context};
    qf_entries_add(&entries, "name", name);
    qf_entries_add(&entries, position ? "position" : "tensor_index",
                   qf_int_attr(importer->context, 32, position ? (int64_t)*position : tensor));
    items[i] = qf_entries_dictionary(&entries);
  }
  return mlirArrayAttrGet(importer->context, (intptr_t)maps.count, items);
}

static MlirAttribute import_signature(QfImporter *importer, QfFbTable signature, Interface *interfaces) {
  MlirContext context = importer->context;
  size_t index = (size_t)qf_fb_int(signature, QF_FB_SIGNATURE_DEF_SUBGRAPH_INDEX);
  QfFbTable subgraph = qf_fb_table_at(importer->model.subgraphs, index);
  Interface *interface = &interfaces[index];
  QfEntries entries = {.context = context};
  qf_entries_add_fields(&entries, signature,
                        QF_SLOT(QF_FB_SIGNATURE_DEF_INPUTS) | QF_SLOT(QF_FB_SIGNATURE_DEF_OUTPUTS) |
                            QF_SLOT(QF_FB_SIGNATURE_DEF_SUBGRAPH_INDEX));
  qf_entries_add(&entries, "function",
                 mlirFlatSymbolRefAttrGet(context, mlirStringAttrGetValue(importer->function_names[index])));
  for (int side = 0; side < 2; side++) {
    QfFbVector tensors = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_INPUTS + side);
    QfFbVector maps = qf_fb_vector(signature, QF_FB_SIGNATURE_DEF_INPUTS + side);
    if (!interface->keys.count) index_side(&importer->arena, tensors, &interface->sides[side]);
    qf_entries_add(&entries, maps.field->name,
                   import_side(importer, maps, tensors, &interface->sides[side], !interface->keys.count));
  }
  QF_PUSH(&importer->arena, &interface->keys,
          qf_bytes_attr(context, qf_fb_bytes(signature, QF_FB_SIGNATURE_DEF_SIGNATURE_KEY)));
  return qf_entries_dictionary(&entries);
}

static void add_index_paths(QfImporter *importer, MlirOperation function, const char *attribute,
                            const SubgraphPorts *side) {
  if (!side->count) return;
  MlirContext context = importer->context;
  MlirAttribute *items = QF_NEW(&importer->arena, MlirAttribute, side->count), old = qf_attr(function, attribute);
  for (size_t i = 0; i < side->count; i++) {
    MlirAttribute path = side->names[i].ptr ? mlirArrayAttrGet(context, 1, &side->names[i]) : (MlirAttribute){0};
    items[i] = qf_with_entry(context, qf_item(old, (intptr_t)i), QF_INDEX_PATH_ATTR, path);
  }
  qf_set_attr(function, attribute, mlirArrayAttrGet(context, (intptr_t)side->count, items));
}

MlirAttribute qf_import_signatures(QfImporter *importer, const QfOps *functions) {
  QfFbVector signatures = qf_fb_vector(importer->model.root, QF_FB_MODEL_SIGNATURE_DEFS);
  Interface *interfaces = QF_NEW(&importer->arena, Interface, functions->count);
  MlirAttribute *items = QF_NEW(&importer->arena, MlirAttribute, signatures.count);
  for (size_t i = 0; i < signatures.count; i++)
    items[i] = import_signature(importer, qf_fb_table_at(signatures, i), interfaces);
  for (size_t i = 0; i < functions->count; i++) {
    MlirOperation function = functions->items[i];
    const Interface *interface = &interfaces[i];
    if (!interface->keys.count) {
      if (i > 0) qf_set_attr(function, "sym_visibility", qf_string_attr(importer->context, "private"));
      continue;
    }
    qf_set_attr(function, QF_EXPORTED_NAMES_ATTR,
                mlirArrayAttrGet(importer->context, (intptr_t)interface->keys.count, interface->keys.items));
    add_index_paths(importer, function, "arg_attrs", &interface->sides[0]);
    add_index_paths(importer, function, "res_attrs", &interface->sides[1]);
  }
  return signatures.count ? mlirArrayAttrGet(importer->context, (intptr_t)signatures.count, items) : (MlirAttribute){0};
}
