// Estimates Micro's arena: what the interpreter keeps, and the tensors, laid out as Micro's planner would.
#include "board/micro_arena.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "board/micro_kernels.h"
#include "support/map.h"
#include "tflite/limits.h"

// Sizes of Micro's own records.
enum {
  INTERPRETER_BYTES = 640,
  SUBGRAPH_BYTES = 32,
  TENSOR_BYTES = 24,
  PORT_BYTES = 72,  // A whole TfLiteTensor: for an input or an output, or while an op is prepared.
  QUANTIZED_PORT_BYTES = 128,
  SCRATCH_HANDLE_BYTES = 8,
  RESOURCE_BYTES = 64,
  // Only while it plans, in the place that the tensors then get.
  REFETCHED_BYTES = 512,  // Many kernels fetch some operands twice.
  PLANNER_BYTES = 256,
  PLANNED_TENSOR_BYTES = 32,
  PLANNED_BUFFER_BYTES = 56,
};

// A tensor or a scratch buffer. Times count ops from 1; a buffer that is never used has none.
typedef struct {
  uint64_t bytes, offset;
  size_t number, first, last;
} Buffer;

typedef struct {
  const QfModel *model;
  QfArena arena;
  QF_VEC(Buffer) buffers;  // Each subgraph's tensors in turn, and then the scratch buffers.
  size_t *first_tensors;   // By subgraph.
  size_t time;
  uint64_t kept, preparing;
  bool is_partial;
  QfMap resources;
} Plan;

static QfFbTable subgraph_at(const Plan *plan, size_t index) { return qf_fb_table_at(plan->model->subgraphs, index); }

static void add_buffer(Plan *plan, uint64_t bytes, size_t first, size_t last) {
  Buffer buffer = {.bytes = bytes, .number = plan->buffers.count, .first = first, .last = last};
  QF_PUSH(&plan->arena, &plan->buffers, buffer);
}

static int64_t option(QfFbTable op, const char *name, int64_t fallback) {
  QfFbTable options = qf_operator_options(op);
  int slot = options.schema ? qf_fb_find_slot(options.schema, name) : -1;
  return slot < 0 ? fallback : qf_fb_int(options, slot);
}

// A resource variable is known by its name in all subgraphs, and gets its size from the first value that it is given.
static void keep_resource(Plan *plan, QfFbVector tensors, QfFbTable op, uint64_t *names) {
  QfTfliteBuiltinOperator builtin = qf_builtin_of(qf_operator_code(plan->model, op));
  QfFbVector inputs = qf_fb_vector(op, QF_FB_OPERATOR_INPUTS), outputs = qf_fb_vector(op, QF_FB_OPERATOR_OUTPUTS);
  QfFbTable options = qf_operator_options(op);
  if (options.schema == &qf_var_handle_options_schema && outputs.count && qf_fb_int_at(outputs, 0) >= 0) {
    QfBytes name = qf_fb_bytes(options, qf_fb_find_slot(options.schema, "shared_name"));
    names[qf_fb_int_at(outputs, 0)] = XXH3_64bits(name.data, name.size);
  }
  if (builtin != QF_BUILTIN_ASSIGN_VARIABLE || inputs.count < 2 || qf_fb_int_at(inputs, 0) < 0 ||
      qf_fb_int_at(inputs, 1) < 0)
    return;
  if (qf_map_add(&plan->arena, &plan->resources, names[qf_fb_int_at(inputs, 0)]))
    plan->kept += RESOURCE_BYTES + qf_micro_tensor_bytes(qf_fb_table_at(tensors, (size_t)qf_fb_int_at(inputs, 1)));
}

static uint64_t preparing_bytes(QfFbVector tensors, QfFbTable op) {
  QfFbVector inputs = qf_fb_vector(op, QF_FB_OPERATOR_INPUTS);
  uint64_t bytes = qf_fb_vector(op, QF_FB_OPERATOR_OUTPUTS).count * QUANTIZED_PORT_BYTES;
  for (size_t i = 0; i < inputs.count; i++) {
    if (qf_fb_int_at(inputs, i) >= 0)
      bytes += QUANTIZED_PORT_BYTES +
               2 * sizeof(int32_t) * qf_scale_count(qf_fb_table_at(tensors, (size_t)qf_fb_int_at(inputs, i)));
  }
  return bytes + QF_MIN(bytes, REFETCHED_BYTES);
}

// Micro prepares every subgraph, whether or not the first one calls it.
static void prepare_subgraph(Plan *plan, QfFbTable subgraph) {
  QfFbVector tensors = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_TENSORS),
             ops = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_OPERATORS);
  plan->kept += SUBGRAPH_BYTES + tensors.count * TENSOR_BYTES;
  for (size_t i = 0; i < tensors.count; i++) {
    QfFbTable tensor = qf_fb_table_at(tensors, i);
    uint64_t bytes = qf_model_tensor_data(plan->model, tensor).size ? 0 : qf_micro_tensor_bytes(tensor);
    bool is_variable = qf_fb_int(tensor, QF_FB_TENSOR_IS_VARIABLE);
    plan->kept += is_variable ? bytes : 0;
    add_buffer(plan, is_variable ? 0 : bytes, 0, 0);
  }
  uint64_t *resource_names = QF_NEW(&plan->arena, uint64_t, tensors.count);
  for (size_t i = 0; i < ops.count; i++) {
    QfFbTable op = qf_fb_table_at(ops, i);
    QfKernelMemory memory = qf_micro_kernel_memory(plan->model, subgraph, op);
    plan->kept += memory.kept;
    plan->is_partial |= memory.is_partial;
    uint64_t preparing = preparing_bytes(tensors, op);
    plan->preparing = QF_MAX(plan->preparing, preparing);
    keep_resource(plan, tensors, op, resource_names);
  }
}

static void keep_ports(Plan *plan, int side) {
  QfFbVector tensors = qf_fb_vector(subgraph_at(plan, 0), QF_FB_SUB_GRAPH_TENSORS),
             ports = qf_fb_vector(subgraph_at(plan, 0), side);
  for (size_t i = 0; i < ports.count; i++)
    plan->kept +=
        qf_scale_count(qf_fb_table_at(tensors, (size_t)qf_fb_int_at(ports, i))) ? QUANTIZED_PORT_BYTES : PORT_BYTES;
}

static void use_tensors(Plan *plan, size_t subgraph, QfFbVector indices) {
  for (size_t i = 0; i < indices.count; i++) {
    if (qf_fb_int_at(indices, i) < 0) continue;
    Buffer *buffer = &plan->buffers.items[plan->first_tensors[subgraph] + (size_t)qf_fb_int_at(indices, i)];
    if (!buffer->first) buffer->first = plan->time;
    buffer->last = plan->time;
  }
}

static void run_subgraph(Plan *plan, size_t index);

static void run_op(Plan *plan, size_t subgraph, QfFbTable op) {
  static const char *const callees[] = {"then_subgraph_index", "else_subgraph_index", "cond_subgraph_index",
                                        "body_subgraph_index", "init_subgraph_index"};
  size_t start = ++plan->time;
  use_tensors(plan, subgraph, qf_fb_vector(op, QF_FB_OPERATOR_OUTPUTS));
  for (size_t i = 0; i < QF_COUNT(callees); i++) {
    int64_t callee = option(op, callees[i], -1);
    if (callee >= 0) run_subgraph(plan, (size_t)callee);
  }
  use_tensors(plan, subgraph, qf_fb_vector(op, QF_FB_OPERATOR_INPUTS));
  use_tensors(plan, subgraph, qf_fb_vector(op, QF_FB_OPERATOR_OUTPUTS));
  QfKernelMemory memory = qf_micro_kernel_memory(plan->model, subgraph_at(plan, subgraph), op);
  for (size_t i = 0; i < QF_MICRO_MAX_SCRATCH; i++) {
    if (!memory.scratch[i]) continue;
    add_buffer(plan, memory.scratch[i], start, plan->time);
    plan->kept += SCRATCH_HANDLE_BYTES;
  }
}

// Nested calls can multiply the work, so the walk ends where no real model would.
static void run_subgraph(Plan *plan, size_t index) {
  QfFbTable subgraph = subgraph_at(plan, index);
  QfFbVector ops = qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_OPERATORS);
  plan->time++;
  use_tensors(plan, index, qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_INPUTS));
  for (size_t i = 0; i < ops.count && plan->time < QF_MAX_OPERATORS; i++) run_op(plan, index, qf_fb_table_at(ops, i));
  use_tensors(plan, index, qf_fb_vector(subgraph, QF_FB_SUB_GRAPH_OUTPUTS));
}

// The largest first, and of equal ones the latest.
static int compare_buffers(const void *left, const void *right) {
  const Buffer *a = left, *b = right;
  if (a->bytes != b->bytes) return a->bytes < b->bytes ? 1 : -1;
  return (a->number < b->number) - (a->number > b->number);
}

// Puts the buffer in the lowest gap that is free for all its life. The `count` before it are sorted by offset.
static void place(Buffer *placed, size_t count) {
  Buffer buffer = placed[count];
  for (const Buffer *other = placed; other < placed + count; other++) {
    if (other->first > buffer.last || buffer.first > other->last) continue;
    if (other->offset >= buffer.offset + buffer.bytes) break;
    buffer.offset = QF_MAX(buffer.offset, other->offset + other->bytes);
  }
  size_t at = count;
  while (at && placed[at - 1].offset > buffer.offset) at--;
  memmove(placed + at + 1, placed + at, (count - at) * sizeof *placed);
  placed[at] = buffer;
}

static uint64_t shared_bytes(Plan *plan) {
  Buffer *buffers = plan->buffers.items;
  size_t count = 0;
  uint64_t end = 0;
  if (!buffers) return 0;
  qsort(buffers, plan->buffers.count, sizeof *buffers, compare_buffers);
  for (; count < plan->buffers.count && buffers[count].bytes; count++) place(buffers, count);
  for (size_t i = 0; i < count; i++) end = QF_MAX(end, buffers[i].offset + buffers[i].bytes);
  uint64_t planning = plan->buffers.count * PLANNED_TENSOR_BYTES + count * PLANNED_BUFFER_BYTES;
  return QF_MAX(end, PLANNER_BYTES + QF_MAX(planning, plan->preparing));
}

QfMicroArena qf_micro_arena(const QfModel *model) {
  if (!model->subgraphs.count) return (QfMicroArena){.bytes = INTERPRETER_BYTES};
  Plan plan = {.model = model, .kept = INTERPRETER_BYTES};
  plan.first_tensors = QF_NEW(&plan.arena, size_t, model->subgraphs.count);
  for (size_t i = 0; i < model->subgraphs.count; i++) {
    plan.first_tensors[i] = plan.buffers.count;
    prepare_subgraph(&plan, subgraph_at(&plan, i));
  }
  keep_ports(&plan, QF_FB_SUB_GRAPH_INPUTS);
  keep_ports(&plan, QF_FB_SUB_GRAPH_OUTPUTS);
  run_subgraph(&plan, 0);
  uint64_t bytes = plan.kept + shared_bytes(&plan);
  qf_arena_free(&plan.arena);
  return (QfMicroArena){bytes, plan.is_partial};
}
