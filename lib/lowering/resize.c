// Lowers both resizes. Where each row and column of the result comes from is worked out here, as the kernels do.
#include <math.h>

#include "lowering/arithmetic.h"
#include "lowering/families.h"

enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS, MAX_LENGTH = 1 << 20 };

typedef struct {
  QfOperand image;
  QfExtents shape;
  bool aligns_corners, centers_pixels;
} Resize;

static QfStatus read_resize(QfLowering *l, Resize *resize) {
  int64_t size[2];
  QF_TRY(qf_read_like_result(l, 0, 4, &resize->image));
  QfTensorType declared = qf_type_of(qf_result(l->op, 0));
  size_t count = 0;
  if (!qf_constant_ints(qf_operand(l->op, 1), size, 2, &count) || count != 2)
    for (int i = 0; i < 2; i++) size[i] = declared.rank == 4 ? declared.shape[1 + i] : -1;
  resize->shape = resize->image.shape;
  for (int i = 0; i < 2; i++) {
    if (size[i] < 1 || resize->image.shape.axes[1 + i].count < 1)
      return qf_error("the height and width of the image and of the result must be static");
    if (size[i] > MAX_LENGTH) return qf_error("the result is more than 2^20 high or wide");
    resize->shape.axes[1 + i].count = size[i];
  }
  resize->aligns_corners = qf_read_flag(l, "align_corners");
  resize->centers_pixels = qf_read_flag(l, "half_pixel_centers");
  return qf_check_extents(&resize->shape);
}

// The image's steps for so many of the result's.
typedef struct {
  int64_t image, result;
} Ratio;

static Ratio ratio_of(const Resize *resize, int axis) {
  int64_t image = resize->image.shape.axes[axis].count, result = resize->shape.axes[axis].count;
  return resize->aligns_corners && result > 1 ? (Ratio){image - 1, result - 1} : (Ratio){image, result};
}

// The current one of a position for each row or column, kept within the image.
static MlirValue read_position(QfLoop *loop, const Resize *resize, int axis, int64_t *positions) {
  int64_t count = resize->shape.axes[axis].count, last = resize->image.shape.axes[axis].count - 1;
  for (int64_t i = 0; i < count; i++) positions[i] = QF_MAX(QF_MIN(positions[i], last), 0);
  return qf_loop_position(loop, positions, count, axis);
}

static MlirValue read_pixel(QfLoop *loop, const Resize *resize, MlirValue row, MlirValue column) {
  MlirValue at[4] = {qf_loop_index(loop, 0), row, column};
  at[3] = qf_loop_index(loop, 3);
  return qf_extract(&loop->body, resize->image.value, at, 4);
}

QfStatus qf_lower_resize_nearest(QfLowering *l) {
  Resize resize;
  QF_TRY(read_resize(l, &resize));
  QfLoop loop = qf_loop_begin(l->b, &resize.shape);
  MlirValue at[2];
  for (int axis = 1; axis < 3; axis++) {
    Ratio ratio = ratio_of(&resize, axis);
    int64_t count = resize.shape.axes[axis].count, *positions = QF_NEW(l->arena, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
      float position = ((float)i + (resize.centers_pixels ? 0.5F : 0)) * ((float)ratio.image / (float)ratio.result);
      positions[i] = (int64_t)(resize.aligns_corners ? roundf(position) : floorf(position));
    }
    at[axis - 1] = read_position(&loop, &resize, axis, positions);
  }
  l->result = qf_loop_end(&loop, read_pixel(&loop, &resize, at[0], at[1]));
  return QF_OK;
}

// The two rows or columns on either side of the current one, and their weights.
typedef struct {
  MlirValue positions[2], weights[2];
} Neighbours;

// The signed integer kernels hold the ratio in ten fraction bits, and the others in a float32.
static double source_of(const Resize *resize, int axis, int64_t i) {
  Ratio ratio = ratio_of(resize, axis);
  if (resize->image.format.is_signed) {
    int64_t step = (ONE * ratio.image + ratio.result / 2) / ratio.result;
    int64_t position = i * step + (resize->centers_pixels ? step / 2 - ONE / 2 : 0);
    return (double)position / ONE;
  }
  float step = (float)ratio.image / (float)ratio.result;
  return resize->centers_pixels ? ((float)i + 0.5F) * step - 0.5F : (float)i * step;
}

static Neighbours read_neighbours(QfLowering *l, QfLoop *loop, const Resize *resize, int axis) {
  const QfBuilder *b = &loop->body;
  size_t count = (size_t)resize->shape.axes[axis].count;
  int64_t *before = QF_NEW(l->arena, int64_t, 3 * count), *after = before + count, *fixed = after + count;
  double *reals = QF_NEW(l->arena, double, count);
  for (size_t i = 0; i < count; i++) {
    double source = source_of(resize, axis, (int64_t)i);
    before[i] = (int64_t)fmax(floor(source), 0);
    after[i] = (int64_t)ceil(source);
    reals[i] = source - (double)before[i];
    fixed[i] = (int64_t)(reals[i] * ONE);
  }
  Neighbours result;
  result.positions[0] = read_position(loop, resize, axis, before);
  result.positions[1] = read_position(loop, resize, axis, after);
  if (resize->image.format.is_signed) {
    result.weights[1] = qf_resize(b, qf_loop_ints(loop, 16, fixed, (int64_t)count, axis), true, 64);
    result.weights[0] = qf_arith(b, "subi", qf_int(b, qf_integer_type(b, 64), ONE), result.weights[1]);
  } else {
    result.weights[1] = qf_loop_floats(loop, mlirF32TypeGet(b->context), reals, (int64_t)count, axis);
    result.weights[0] = qf_arith(b, "subf", qf_float(b, mlirF32TypeGet(b->context), 1), result.weights[1]);
  }
  return result;
}

// In the float kernel's order, which decides how it rounds.
static MlirValue blend(QfLoop *loop, const Resize *resize, const Neighbours *rows, const Neighbours *columns) {
  const QfBuilder *b = &loop->body;
  const QfFormat *format = &resize->image.format;
  MlirValue sum = {0};
  for (int i = 0; i < 4; i++) {
    MlirValue term = read_pixel(loop, resize, rows->positions[i % 2], columns->positions[i / 2]);
    if (format->is_signed) {
      term = qf_arith(b, "muli", qf_resize(b, term, true, 64),
                      qf_arith(b, "muli", rows->weights[i % 2], columns->weights[i / 2]));
    } else {
      if (!format->is_float) term = qf_convert(b, "uitofp", term, mlirF32TypeGet(b->context));
      term = qf_arith(b, "mulf", qf_arith(b, "mulf", term, rows->weights[i % 2]), columns->weights[i / 2]);
    }
    sum = i ? qf_arith(b, format->is_signed ? "addi" : "addf", sum, term) : term;
  }
  if (format->is_float) return sum;
  if (format->is_signed) return qf_resize(b, qf_shift_ties_away(b, sum, 2 * FRACTION_BITS), true, format->bits);
  return qf_resize(b, qf_convert(b, "fptosi", qf_float_by(b, "addf", sum, 0.5), qf_integer_type(b, 32)), true, 8);
}

QfStatus qf_lower_resize_bilinear(QfLowering *l) {
  Resize resize;
  QF_TRY(qf_check_number(&l->format, "the result"));
  QF_TRY(read_resize(l, &resize));
  QfLoop loop = qf_loop_begin(l->b, &resize.shape);
  Neighbours rows = read_neighbours(l, &loop, &resize, 1), columns = read_neighbours(l, &loop, &resize, 2);
  l->result = qf_loop_end(&loop, blend(&loop, &resize, &rows, &columns));
  return QF_OK;
}
