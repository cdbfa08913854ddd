// qf-fold-dilations: makes one dilated convolution of one that runs between a space-to-batch and a batch-to-space.
#include "ir/tensors.h"
#include "passes/graph/cleaner.h"

// Far above any real block or padding.
enum { MAX_AMOUNT = 1 << 20 };

typedef struct {
  MlirOperation to_batch, from_batch;
  MlirOperation expand, squeeze;  // Around the convolution of a sequence, which has one spatial axis; or null.
  QfConvolution convolution;
  int first_axis, axes;  // The convolution's axes that the blocks are of.
  int64_t dilations[2];
  int32_t padding[8];  // Of the dilated op's input, as a pad takes it.
} Dilation;

// The op that gives operand 0 of `reader`, if it has this idiom and may be merged; or null.
static MlirOperation op_before(QfCleaner *c, MlirOperation reader, QfIdiom idiom) {
  MlirValue value = qf_operand(reader, 0);
  bool fits = qf_row_or_empty(qf_producer(value))->idiom == idiom && qf_may_merge(c, value, reader);
  return fits ? qf_producer(value) : (MlirOperation){0};
}

// Whether an image is the sequence with one more axis, of size 1.
static bool is_image_of(MlirValue image, MlirValue sequence, int axis) {
  QfTensorType wide = qf_type_of(image), narrow = qf_type_of(sequence);
  return wide.rank == 4 && narrow.rank == 3 && narrow.shape[1] > 0 && wide.shape[1 + axis] == narrow.shape[1] &&
         wide.shape[2 - axis] == 1 && narrow.shape[2] > 0 && wide.shape[3] == narrow.shape[2];
}

static bool find_ops(QfCleaner *c, Dilation *d) {
  d->squeeze = op_before(c, d->from_batch, QF_RESHAPES);
  MlirOperation op = op_before(c, d->squeeze.ptr ? d->squeeze : d->from_batch, QF_NO_IDIOM);
  if (!op.ptr || !qf_convolution_of(op, &d->convolution)) return false;
  d->expand = op_before(c, op, QF_RESHAPES);
  d->to_batch = op_before(c, d->expand.ptr ? d->expand : op, QF_TO_BATCH);
  if (!d->to_batch.ptr || !d->expand.ptr != !d->squeeze.ptr) return false;
  d->axes = d->expand.ptr ? 1 : 2;
  QfTensorType input = qf_type_of(qf_operand(d->to_batch, 0)), result = qf_type_of(qf_result(d->from_batch, 0));
  if (!qf_is_plain_tensor(qf_operand(d->to_batch, 0)) || input.rank != d->axes + 2 || result.rank != input.rank)
    return false;
  if (d->axes == 2) return true;
  d->first_axis = d->convolution.taps[0] == 1;
  for (int i = 1; i < 3; i++)
    if (QF_MIN(input.shape[i], result.shape[i]) < 1 || QF_MAX(input.shape[i], result.shape[i]) > INT32_MAX)
      return false;
  return d->convolution.taps[1 - d->first_axis] == 1 &&
         is_image_of(qf_result(d->expand, 0), qf_result(d->to_batch, 0), d->first_axis) &&
         is_image_of(qf_result(op, 0), qf_result(d->squeeze, 0), d->first_axis);
}

static bool read_amounts(MlirOperation op, intptr_t operand, size_t wanted, int64_t out_amounts[4]) {
  size_t count;
  if (!qf_constant_ints(qf_operand(op, operand), out_amounts, 4, &count) || count != wanted) return false;
  for (size_t i = 0; i < count; i++)
    if (out_amounts[i] < 0 || out_amounts[i] > MAX_AMOUNT) return false;
  return true;
}

// What is cropped from the result need not be padded on the input.
static bool find_padding(Dilation *d) {
  const QfConvolution *convolution = &d->convolution;
  int64_t blocks[4], inverse[4], pads[4], crops[4];
  size_t axes = (size_t)d->axes;
  if (!read_amounts(d->to_batch, 1, axes, blocks) || !read_amounts(d->from_batch, 1, axes, inverse) ||
      !read_amounts(d->to_batch, 2, 2 * axes, pads) || !read_amounts(d->from_batch, 2, 2 * axes, crops))
    return false;
  for (int axis = 0; axis < 2; axis++) {
    if (convolution->strides[axis] != 1 || convolution->dilations[axis] != 1) return false;
    d->dilations[axis] = 1;
  }
  for (int i = 0, axis = d->first_axis; i < d->axes; i++, axis++) {
    if (!blocks[i] || blocks[i] != inverse[i]) return false;
    d->dilations[axis] = blocks[i];
    int64_t own = convolution->pads ? convolution->taps[axis] - 1 : 0;
    for (int end = 0; end < 2; end++) {
      int64_t amount = pads[2 * i + end] - crops[2 * i + end] + (own + end) / 2 * blocks[i];
      if (amount < 0 || amount > MAX_AMOUNT) return false;
      d->padding[2 + 2 * axis + end] = (int32_t)amount;
    }
  }
  return true;
}

static void set_window(QfCleaner *c, MlirOperation op, const int64_t dilations[2], bool pads) {
  for (int axis = 0; axis < 2; axis++)
    qf_set_attr(op, qf_dilation_name(axis), qf_int_attr(c->run->context, 32, dilations[axis]));
  qf_set_attr(op, "padding", qf_string_attr(c->run->context, pads ? "SAME" : "VALID"));
}

static bool try_to_dilate(QfCleaner *c, const Dilation *d) {
  MlirOperation op = d->convolution.layer.op;
  const char *known = qf_objection(c, op);
  set_window(c, op, d->dilations, false);
  const char *objection = qf_objection(c, op);
  bool accepted = (!objection || objection == known) && qf_has_float_op(c->target, "tfl.pad");
  if (!accepted) set_window(c, op, d->convolution.dilations, d->convolution.pads);
  return accepted;
}

static MlirType image_type(const Dilation *d, MlirValue sequence) {
  QfTensorType type = qf_type_of(sequence);
  int64_t shape[] = {type.shape[0], 1, 1, type.shape[2]};
  shape[1 + d->first_axis] = type.shape[1];
  return qf_tensor_type_get(4, shape, type.element);
}

static MlirValue build_reshape(QfCleaner *c, MlirOperation before, MlirValue value, MlirType type, MlirValue owner) {
  QfTensorType result = qf_tensor_type(type);
  int32_t sizes[4] = {-1};
  for (int i = 1; i < result.rank; i++) sizes[i] = (int32_t)result.shape[i];
  MlirValue shape = qf_build_ints(c, before, 1, &(int64_t){result.rank}, sizes, owner, "shape");
  return qf_build_like(
      before, (QfOpSpec){.name = "tfl.reshape", .operands = QF_VALUES(value, shape), .results = QF_TYPES(type)});
}

static MlirValue build_pad(QfCleaner *c, const Dilation *d, MlirValue value) {
  MlirOperation op = d->convolution.layer.op;
  QfTensorType type = qf_type_of(value);
  int64_t total = 0;
  for (int axis = 1; axis < 3; axis++) {
    int64_t added = (int64_t)d->padding[2 * axis] + d->padding[2 * axis + 1];
    type.shape[axis] = type.shape[axis] < 0 || type.shape[axis] > INT32_MAX ? -1 : type.shape[axis] + added;
    total += added;
  }
  if (!total) return value;
  MlirValue like = qf_result(d->to_batch, 0),
            amounts = qf_build_ints(c, op, 2, (int64_t[]){4, 2}, d->padding, like, "pads");
  MlirValue padded =
      qf_build_like(op, (QfOpSpec){.name = "tfl.pad",
                                   .operands = QF_VALUES(value, amounts),
                                   .results = QF_TYPES(qf_tensor_type_get(4, type.shape, type.element))});
  qf_measure_as(c, padded, like, "padded");
  return padded;
}

static void rewrite(QfCleaner *c, const Dilation *d) {
  MlirOperation op = d->convolution.layer.op;
  MlirValue source = qf_operand(d->to_batch, 0), input = source, result = qf_result(op, 0);
  if (d->expand.ptr) {
    input = build_reshape(c, op, source, image_type(d, source), qf_result(d->expand, 0));
    qf_measure_as(c, input, source, "as_image");
  }
  mlirOperationSetOperand(op, 0, build_pad(c, d, input));
  if (d->expand.ptr) {
    MlirValue last = qf_result(d->from_batch, 0);
    mlirValueSetType(result, image_type(d, last));
    qf_measure_as(c, result, last, "as_image");
    result = build_reshape(c, d->from_batch, result, mlirValueGetType(last), last);
  }
  qf_replace_op(d->from_batch, result);
  if (d->expand.ptr) qf_erase_with_constants(d->squeeze), qf_erase_with_constants(d->expand);
  qf_erase_with_constants(d->to_batch);
}

static void clean(QfCleaner *c, MlirOperation op, const QfOpRow *row) {
  if (row->idiom != QF_FROM_BATCH) return;
  Dilation d = {.from_batch = op};
  if (!find_ops(c, &d) || !find_padding(&d) || !try_to_dilate(c, &d)) return;
  qf_note_cleaned(c, op, "dilations folded");
  rewrite(c, &d);
}

static QfStatus run(QfPassRun *run) { return qf_clean_each_op(run, clean); }

const QfPass qf_fold_dilations = {
    .name = "qf-fold-dilations",
    .summary = "Fold space-to-batch, convolution and batch-to-space into one dilated convolution",
    .description =
        "Takes images, and sequences whose convolution lies between two reshapes. The padding becomes a `tfl.pad`, "
        "which `qf-fuse-pads` removes where it is SAME.",
    .run = run,
};
