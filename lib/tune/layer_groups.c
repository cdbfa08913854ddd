// Divides a model into the groups of layers whose precision `tune` chooses.
#include "tune/layer_groups.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "constants/constant.h"
#include "ir/tensors.h"
#include "ops/table.h"

enum { MAX_PATTERN_NAME = 1024 };

// An op, in a forest whose trees are the groups.
typedef struct Node {
  MlirOperation op;
  int32_t subgraph;
  bool has_weights;
  struct Node *parent;
  // Of a root.
  MlirOperation main_op;  // Null if the tree's ops only move data.
  int64_t weight_elements;
  size_t group;
} Node;

typedef struct {
  QfArena *arena;
  QF_VEC(Node *) nodes;
  QfMap node_of_op, constants, reader_of_weight;
  QfMap names, repeated_names;
  QfLayerGroups result;
} Grouping;

static Node *root_of(Node *node) {
  while (node && node->parent) {
    if (node->parent->parent) node->parent = node->parent->parent;
    node = node->parent;
  }
  return node;
}

static Node *tree_of(const Grouping *grouping, MlirOperation op) {
  return root_of(qf_map_get(&grouping->node_of_op, QF_KEY(op)));
}

static void join(Node *node, Node *into) {
  node = root_of(node), into = root_of(into);
  if (node == into) return;
  node->parent = into;
  if (!into->main_op.ptr) into->main_op = node->main_op;
  into->weight_elements += node->weight_elements;
}

// Notes the results of an op that reads only constants, such as a float16, a sparse or a transposed weight's. Each
// leads to the key of the elements that it comes from.
static bool note_constant(Grouping *grouping, MlirOperation op) {
  const void *source = NULL;
  QfConstant constant;
  if (qf_is_constant_op(op) && qf_has_attr(op, QF_VARIABLE)) return true;
  if (!mlirOperationGetNumOperands(op))
    source = qf_constant_of(qf_result(op, 0), &constant) && !constant.splat ? constant.data : op.ptr;
  for (intptr_t i = mlirOperationGetNumOperands(op); i-- > 0;) {
    if (!qf_operand(op, i).ptr) continue;
    source = qf_map_get(&grouping->constants, QF_KEY(qf_operand(op, i)));
    if (!source) return false;
  }
  const QfOpRow *row = qf_op_row(op);
  if (row && (row->random || row->link == QF_LINK_VARIABLE)) return false;
  for (intptr_t i = 0; qf_result(op, i).ptr; i++)
    qf_map_put(grouping->arena, &grouping->constants, QF_KEY(qf_result(op, i)), source);
  return true;
}

static void add_weights(Grouping *grouping, Node *node, const QfOpRow *row, int64_t min_elements) {
  for (intptr_t i = 0; row && i < mlirOperationGetNumOperands(node->op); i++) {
    MlirValue operand = qf_operand(node->op, i);
    uint64_t key = (uint64_t)(uintptr_t)qf_map_get(&grouping->constants, QF_KEY(operand));
    int64_t count = qf_type_of(operand).count;
    if (!qf_operands_have(row->weights, i) || !qf_is_f32(operand) || !key || count < QF_MAX(min_elements, 1)) continue;
    node->has_weights = true;
    Node *reader = qf_map_get(&grouping->reader_of_weight, key);
    if (reader) {
      join(node, reader);
    } else {
      qf_map_put(grouping->arena, &grouping->reader_of_weight, key, node);
      root_of(node)->weight_elements += count;
    }
  }
}

static uint64_t name_key(MlirValue value) {
  const char *name = qf_tensor_name(value);
  return XXH3_64bits(name, strlen(name));
}

static void add_op(Grouping *grouping, const QfRecipe *recipe, MlirOperation op, int32_t subgraph) {
  for (intptr_t i = 0; qf_result(op, i).ptr; i++) {
    uint64_t key = name_key(qf_result(op, i));
    if (!qf_map_add(grouping->arena, &grouping->names, key))
      qf_map_add(grouping->arena, &grouping->repeated_names, key);
  }
  bool has_reals = qf_is_f32(qf_result(op, 0));
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) has_reals |= qf_is_f32(qf_operand(op, i));
  if (note_constant(grouping, op) || !has_reals || qf_tensor_index(qf_result(op, 0)) < 0) return;
  if (qf_recipe_choose(recipe, op, subgraph).scheme != recipe->fallback.scheme) return;

  bool is_static = qf_schemes[recipe->fallback.scheme].activation_bits;
  const QfOpRow *row = qf_op_row(op);
  Node *node = QF_NEW(grouping->arena, Node, 1);
  *node = (Node){.op = op, .subgraph = subgraph};
  add_weights(grouping, node, row, is_static ? 0 : recipe->fallback.min_elements);
  if (!is_static && !node->has_weights) return;
  if (node->has_weights || !row || !(row->traits & QF_COPIES)) node->main_op = op;
  QF_PUSH(grouping->arena, &grouping->nodes, node);
  qf_map_put(grouping->arena, &grouping->node_of_op, QF_KEY(op), node);
}

// The one tree that reads the op's results, besides its own; or NULL.
static Node *only_reader(const Grouping *grouping, Node *node) {
  Node *only = NULL;
  for (intptr_t i = 0; qf_result(node->op, i).ptr; i++) {
    QF_EACH_USE (use, qf_result(node->op, i)) {
      Node *reader = tree_of(grouping, mlirOpOperandGetOwner(use));
      if (reader == root_of(node)) continue;
      if (!reader || (only && only != reader)) return NULL;
      only = reader;
    }
  }
  return only;
}

// A ReLU is fused with the layer before it only if both have one scheme.
static void join_tails(Grouping *grouping) {
  QF_EACH (item, &grouping->nodes) {
    Node *node = *item;
    const QfOpRow *row = qf_op_row(node->op);
    MlirValue input = qf_operand(node->op, 0);
    Node *writer = input.ptr && qf_has_one_use(input) ? tree_of(grouping, qf_producer(input)) : NULL;
    bool clamps = row && row->traits & QF_COPIES && row->arithmetic == QF_RESCALE;
    if (clamps && writer && writer->weight_elements) join(node, writer);
  }
}

// Going backwards, a stretch takes in every op whose results go nowhere else.
static void join_stretches(Grouping *grouping) {
  for (size_t i = grouping->nodes.count; i-- > 0;) {
    Node *node = grouping->nodes.items[i],
         *reader = root_of(node)->weight_elements ? NULL : only_reader(grouping, node);
    if (reader && !reader->weight_elements) join(node, reader);
  }
}

// Ops that only move data have no precision of their own, and go with a neighbour.
static void join_copying_ops(Grouping *grouping) {
  for (size_t i = grouping->nodes.count; i-- > 0;) {
    Node *node = grouping->nodes.items[i],
         *reader = node->parent || node->main_op.ptr ? NULL : only_reader(grouping, node);
    if (reader) join(node, reader);
  }
  QF_EACH (item, &grouping->nodes) {
    MlirValue input = qf_operand((*item)->op, 0);
    Node *writer = input.ptr ? tree_of(grouping, qf_producer(input)) : NULL;
    if (writer && !root_of(*item)->main_op.ptr) join(*item, writer);
  }
}

static QfGroupOp describe_op(Grouping *grouping, const Node *node) {
  MlirValue result = qf_result(node->op, 0);
  const char *name = qf_tensor_name(result);
  bool is_usable =
      *name && strlen(name) <= MAX_PATTERN_NAME && !qf_map_get(&grouping->repeated_names, name_key(result));
  return (QfGroupOp){node->subgraph, qf_tensor_index(result),
                     is_usable ? qf_pattern_of_names(grouping->arena, &name, 1) : NULL};
}

static uint64_t tensor_key(int32_t subgraph, int32_t index) {
  return (uint64_t)(uint32_t)subgraph << 32 | (uint32_t)index;
}

const size_t *qf_group_of_tensor(const QfLayerGroups *model, int32_t subgraph, int32_t index) {
  return qf_map_get(&model->group_by_tensor, tensor_key(subgraph, index));
}

const QfCrossing *qf_crossing_of_tensor(const QfLayerGroups *model, int32_t subgraph, int32_t index) {
  const size_t *number = qf_map_get(&model->crossing_by_tensor, tensor_key(subgraph, index));
  return number ? &model->crossings.items[*number] : NULL;
}

static void add_crossing(Grouping *grouping, const Node *node, size_t group, MlirValue operand) {
  QfArena *arena = grouping->arena;
  QfLayerGroups *result = &grouping->result;
  const Node *writer = tree_of(grouping, qf_producer(operand));
  if (qf_map_get(&grouping->constants, QF_KEY(operand)) || (writer && writer->group == group)) return;
  uint64_t key = tensor_key(node->subgraph, qf_tensor_index(operand));
  if (!qf_map_get(&result->crossing_by_tensor, key)) {
    qf_map_put(arena, &result->crossing_by_tensor, key, qf_arena_copy(arena, &result->crossings.count, sizeof(size_t)));
    QF_PUSH(arena, &result->crossings, (QfCrossing){.producer = writer ? writer->group : SIZE_MAX});
  }
  QfCrossing *crossing = &result->crossings.items[*(const size_t *)qf_map_get(&result->crossing_by_tensor, key)];
  QF_EACH (consumer, &crossing->consumers) {
    if (*consumer == group) return;
  }
  QF_PUSH(arena, &crossing->consumers, group);
}

static void make_groups(Grouping *grouping) {
  QfArena *arena = grouping->arena;
  QfLayerGroups *result = &grouping->result;
  QF_EACH (item, &grouping->nodes) {
    Node *node = *item;
    if (node->parent) continue;
    node->group = result->groups.count;
    MlirOperation op = node->main_op.ptr ? node->main_op : node->op;
    QF_PUSH(arena, &result->groups,
            (QfLayerGroup){.name = qf_arena_format(arena, "%s", qf_tensor_name(qf_result(op, 0))),
                           .op = qf_arena_format(arena, "%s", qf_op_name(op)),
                           .weight_elements = node->weight_elements});
  }
  QF_EACH (item, &grouping->nodes) {
    Node *node = *item;
    const size_t *group = &root_of(node)->group;
    QF_PUSH(arena, &result->groups.items[*group].ops, describe_op(grouping, node));
    for (intptr_t i = 0; qf_result(node->op, i).ptr; i++)
      qf_map_put(arena, &result->group_by_tensor, tensor_key(node->subgraph, qf_tensor_index(qf_result(node->op, i))),
                 group);
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(node->op); i++) {
      if (qf_is_f32(qf_operand(node->op, i))) add_crossing(grouping, node, *group, qf_operand(node->op, i));
    }
  }
}

QfLayerGroups qf_find_layer_groups(QfArena *arena, MlirModule module, const QfRecipe *recipe) {
  Grouping grouping = {.arena = arena};
  QfOps functions = qf_functions(arena, mlirModuleGetOperation(module));
  for (size_t i = 0; i < functions.count; i++) {
    QF_EACH_OP (op, qf_op_block(functions.items[i], 0)) add_op(&grouping, recipe, op, (int32_t)i);
  }
  join_tails(&grouping);
  join_stretches(&grouping);
  join_copying_ops(&grouping);
  make_groups(&grouping);
  return grouping.result;
}
