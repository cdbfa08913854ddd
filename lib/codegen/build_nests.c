// Makes a nest for each tensor that has a place, and for each copy that the places leave to do.
#include "codegen/reader.h"

typedef struct {
  QfFunctionPlan *plan;
  QfNests *nests;
  MlirOperation origin;
  // Of the nest under construction.
  QfExprReader reader;
  const QfExpr *indices[QF_MAX_LOWERED_RANK];
} Builder;

static QfExprReader *begin(Builder *b, const QfTensorType *type) {
  QfNest *nest = QF_NEW(b->plan->arena, QfNest, 1);
  *nest =
      (QfNest){.arena = b->plan->arena, .origin = b->origin, .parallel_count = type->rank, .axis_count = type->rank};
  for (int i = 0; i < type->rank; i++) nest->sizes[i] = type->shape[i];
  for (int i = 0; i < type->rank; i++) b->indices[i] = qf_expr_axis(nest, i);
  b->reader = (QfExprReader){.plan = b->plan, .nest = nest};
  return &b->reader;
}

static QfStatus end(Builder *b, const QfTensorPlan *tensor, const QfPlace *place, const QfExpr *value) {
  QfNest *nest = b->reader.nest;
  nest->value = value;
  nest->destination = qf_read_place(&b->reader, place, tensor, b->indices);
  QF_PUSH(b->plan->arena, b->nests, nest);
  return b->reader.status;
}

static bool is_at(const QfTensorPlan *tensor, const QfPlace *place) {
  bool is_same = tensor->place.storage == place->storage && tensor->place.offset == place->offset;
  for (int i = 0; i < tensor->type.rank; i++)
    is_same &= tensor->type.shape[i] == 1 || tensor->place.strides[i] == place->strides[i];
  return is_same;
}

static QfStatus copy(Builder *b, const QfTensorPlan *tensor, QfPlace place) {
  if (is_at(tensor, &place)) return QF_OK;
  return end(b, tensor, &place, qf_read_element(begin(b, &tensor->type), tensor, b->indices));
}

static QfStatus compute(Builder *b, const QfTensorPlan *tensor) {
  return end(b, tensor, &tensor->place, qf_compute_element(begin(b, &tensor->type), tensor, b->indices));
}

static QfStatus reshape(Builder *b, QfTensorPlan *tensor) {
  const QfTensorPlan *input = qf_operand_plan(b->plan, tensor, 0);
  const QfPlace *from = &input->place, *to = &tensor->place;
  if (to->storage) return copy(b, input, qf_dense_place(to->storage, to->offset, &input->type));
  bool is_splat = from->storage->count == 1;
  tensor->place =
      is_splat ? (QfPlace){.storage = from->storage} : qf_dense_place(from->storage, from->offset, &tensor->type);
  return QF_OK;
}

// Fills the slabs before and after the inner tensor, axis by axis.
static QfStatus pad(Builder *b, const QfTensorPlan *tensor) {
  const QfTensorPlan *inner = qf_operand_plan(b->plan, tensor, 0);
  QfTensorType slab = tensor->type;
  QfPlace place = tensor->place;
  for (int axis = 0; axis < slab.rank; axis++) {
    int64_t before = qf_static_size(b->origin, "static_low", axis), length = inner->type.shape[axis];
    int64_t parts[] = {before, length, slab.shape[axis] - before - length};
    QfPlace part = place;
    for (int i = 0; i < 3; part.offset += parts[i++] * part.strides[axis]) {
      slab.shape[axis] = parts[i];
      if (i != 1 && parts[i]) QF_TRY(end(b, tensor, &part, qf_read_fill(begin(b, &slab), tensor)));
    }
    slab.shape[axis] = length;
    place.offset += before * place.strides[axis];
  }
  return copy(b, inner, place);
}

static QfStatus from_elements(Builder *b, const QfTensorPlan *tensor) {
  QfTensorPlan scalar = {.element = tensor->element};
  for (int64_t i = 0; i < tensor->type.count; i++) {
    QfPlace place = {.storage = tensor->place.storage, .offset = tensor->place.offset};
    for (int64_t axis = tensor->type.rank - 1, rest = i; axis >= 0; rest /= tensor->type.shape[axis--])
      place.offset += rest % tensor->type.shape[axis] * tensor->place.strides[axis];
    QF_TRY(end(b, &scalar, &place, qf_read_scalar(begin(b, &scalar.type), qf_operand(b->origin, i))));
  }
  return QF_OK;
}

static QfStatus build(Builder *b, QfTensorPlan *tensor) {
  switch (tensor->source) {
    case QF_FROM_LINALG:
    case QF_FROM_SLICE:
      return compute(b, tensor);
    case QF_FROM_RESHAPE:
      return reshape(b, tensor);
    case QF_FROM_PAD:
      return pad(b, tensor);
    case QF_FROM_CONCAT:
      for (intptr_t i = 0; i < mlirOperationGetNumOperands(b->origin); i++)
        QF_TRY(copy(b, qf_operand_plan(b->plan, tensor, i), qf_place_of_part(tensor, i)));
      return QF_OK;
    case QF_FROM_ELEMENTS:
      return from_elements(b, tensor);
    default:
      return QF_OK;
  }
}

// Whether the nests only copy and fill. A large array made from little data is better made at run time.
static bool can_run_now(QfNest *const *nests, size_t count, const QfStorage *storage) {
  enum { MAX_GROWTH = 64 };
  int64_t sources = 1;
  for (size_t i = 0; i < count; i++) {
    const QfExpr *value = nests[i]->value;
    if (!qf_is_known(value) || (value->type.is_float && value->type.bits != 32)) return false;
    if (qf_is_table(value)) sources += value->storage->count;
  }
  return storage->count <= MAX_GROWTH * sources;
}

static void run_now(const QfNest *nest, QfStorage *storage) {
  const QfExpr *value = nest->value;
  union {
    float real;
    int32_t bits;
  } fill = {(float)value->real};
  unsigned axes = qf_axes_between(0, nest->parallel_count);
  for (int64_t i = 0, count = qf_point_count(nest, axes); i < count; i++) {
    int64_t element = value->type.is_float ? fill.bits : value->integer;
    if (qf_is_table(value)) element = qf_storage_get(value->storage, qf_address_at(nest, &value->address, axes, i));
    qf_storage_set(storage, qf_address_at(nest, &nest->destination->address, axes, i), element);
  }
}

// Weights that are converted, padded or rearranged stay constants. Their nests are those from `first` on.
static void fold(Builder *b, QfTensorPlan *tensor, size_t first) {
  QfNests *nests = b->nests;
  if (!tensor->is_constant || first == nests->count ||
      !can_run_now(nests->items + first, nests->count - first, tensor->place.storage))
    return;
  QfStorage *table = qf_storage_create_constant(b->plan->arena, tensor->element, tensor->type.count);
  for (size_t i = first; i < nests->count; i++) run_now(nests->items[i], table);
  qf_storage_measure(table);
  tensor->place.storage = table;
  nests->count = first;
}

static QfStatus copy_results(Builder *b) {
  const QfFunctionPlan *plan = b->plan;
  for (size_t i = plan->input_count; i < plan->ports.count; i++) {
    const QfTensorPlan *result = qf_tensor_plan(plan, qf_operand(b->origin, (intptr_t)(i - plan->input_count)));
    QF_TRY(copy(b, result, qf_dense_place(plan->ports.items[i], 0, &result->type)));
  }
  return QF_OK;
}

QfStatus qf_build_nests(QfPassRun *run, QfFunctionPlan *plan, QfNests *out_nests) {
  *out_nests = (QfNests){0};
  Builder b = {.plan = plan, .nests = out_nests};
  QF_EACH (tensor, &plan->tensors) {
    b.origin = qf_producer((*tensor)->value);
    if ((*tensor)->is_inlined) continue;
    size_t first = out_nests->count;
    QF_TRY(qf_refusal_at(run, b.origin, build(&b, *tensor)));
    fold(&b, *tensor, first);
  }
  b.origin = plan->terminator;
  return qf_refusal_at(run, b.origin, copy_results(&b));
}
