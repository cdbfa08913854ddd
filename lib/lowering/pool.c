// Lowers average and max pooling. An average is summed in i32, behind casts that say whether the storage is signed.
#include "lowering/arithmetic.h"
#include "lowering/families.h"
#include "lowering/window.h"

typedef struct {
  QfOperand image;
  QfKernelWindow window;
  int64_t cells;  // Of the whole window, padding included.
  QfExtents shape;
  QfBounds bounds;
} Pool;

// Drops the window's cells that are padding in every position, so that a huge window costs no more than the image.
static void trim_window(QfKernelWindow *window) {
  for (int i = 0; i < 2; i++) {
    int64_t travel = (window->output[i] - 1) * window->stride[i];
    int64_t front = QF_MAX(window->before[i] - travel, 0), back = QF_MAX(window->after[i] - travel, 0);
    window->before[i] -= front;
    window->after[i] -= back;
    window->size[i] -= front + back;
  }
}

static QfStatus read_pool(QfLowering *l, Pool *pool) {
  *pool = (Pool){.window.dilation = {1, 1}};
  QF_TRY(qf_read_number(l, 0, 4, &pool->image));
  QF_TRY(qf_read_int(l, "filter_height", 1, &pool->window.size[0]));
  QF_TRY(qf_read_int(l, "filter_width", 1, &pool->window.size[1]));
  QF_TRY(qf_place_window(l, &pool->image.shape, &pool->window));
  pool->cells = pool->window.size[0] * pool->window.size[1];
  trim_window(&pool->window);
  pool->shape = qf_window_output(&pool->window, &pool->image.shape);
  return qf_read_fused_bounds(l, &pool->bounds);
}

// Applies one of linalg's pools, for which `neutral` changes nothing.
static MlirValue slide(const QfBuilder *b, const Pool *pool, const char *name, MlirValue padded, double neutral) {
  const QfKernelWindow *window = &pool->window;
  MlirType element = qf_element_of(padded);
  QfNamedLinalgOp op = {.name = name, .input_count = 2, .strides = window->stride, .dilations = window->dilation};
  op.inputs[0] = padded;
  op.inputs[1] =
      qf_empty(b, &(QfExtents){2, {qf_fixed_extent(window->size[0]), qf_fixed_extent(window->size[1])}}, element);
  op.initial = qf_filled(b, &pool->shape, element, neutral);
  return qf_named_linalg(b, &op);
}

// How many of the current window's rows (axis 0) or columns (axis 1) lie inside the image, as an index.
static MlirValue count_inside(QfLoop *loop, const QfKernelWindow *window, int axis) {
  const QfBuilder *b = &loop->body;
  if (!window->after[axis]) return qf_index(b, window->size[axis]);
  MlirValue start =
      qf_offset(b, qf_arith_by(b, "muli", qf_loop_index(loop, 1 + axis), window->stride[axis]), -window->before[axis]);
  MlirValue end = qf_arith_by(b, "minsi", qf_offset(b, start, window->size[axis]), window->image[axis]);
  return qf_arith(b, "subi", end, qf_arith_by(b, "maxsi", start, 0));
}

static MlirValue count_cells(QfLoop *loop, const QfKernelWindow *window, MlirType type) {
  if (!window->after[0] && !window->after[1]) return qf_int(&loop->body, type, window->size[0] * window->size[1]);
  MlirValue rows = count_inside(loop, window, 0);
  return qf_convert(&loop->body, "index_cast", qf_arith(&loop->body, "muli", rows, count_inside(loop, window, 1)),
                    type);
}

// A window's stored integers, in the body of the loop that averages them.
typedef struct {
  const QfLowering *l;
  const QfBuilder *b;
  const Pool *pool;
  MlirValue sum, count;
} Window;

// Each of these gives the stored mean, before it is clamped.
typedef MlirValue Average(const Window *window);

// Ties go away from the stored zero, not from the zero point.
static MlirValue average_as_litert(const Window *window) {
  const QfBuilder *b = window->b;
  MlirValue half = qf_arith_by(b, "shrui", window->count, 1);
  MlirValue biased = qf_arith(b, "addi", window->sum, half);
  if (window->l->format.is_signed) {
    MlirValue below = qf_arith(b, "subi", window->sum, half);
    biased = qf_select(b, qf_is_negative(b, window->sum), below, biased);
  }
  return qf_arith(b, "divsi", biased, window->count);
}

static MlirValue average_by_truncating(const Window *window) {
  return qf_arith(window->b, "divsi", window->sum, window->count);
}

// S - n z
static MlirValue centered_sum(const Window *window, MlirType type) {
  const QfBuilder *b = window->b;
  MlirValue zeros = qf_arith_by(b, "muli", window->count, window->pool->image.format.zero_point);
  return qf_convert(b, "sitofp", qf_arith(b, "subi", window->sum, zeros), type);
}

static MlirValue divisor(const Window *window, MlirType type) {
  if (window->l->options->count_include_pad) return qf_float(window->b, type, (double)window->pool->cells);
  return qf_convert(window->b, "sitofp", window->count, type);
}

// As its channels-last kernel: times the inverse in float32, with ties to even before the zero point is added.
static MlirValue average_as_pytorch(const Window *window) {
  const QfBuilder *b = window->b;
  MlirType f32 = mlirF32TypeGet(b->context);
  MlirValue sum = centered_sum(window, f32), one = qf_float(b, f32, 1);
  MlirValue mean = qf_arith(b, "mulf", sum, qf_arith(b, "divf", one, divisor(window, f32)));
  return qf_offset(b, qf_round_float(b, mean, QF_TIES_TO_EVEN), window->l->format.zero_point);
}

// Both products are exact in float64 while the sum is below 2^29, so a tie stays a tie.
static MlirValue average_and_rescale(const Window *window) {
  const QfBuilder *b = window->b;
  MlirType f64 = mlirF64TypeGet(b->context);
  MlirValue sum = centered_sum(window, f64), count = divisor(window, f64);
  MlirValue real_sum = qf_arith(b, "mulf", sum, qf_float(b, f64, window->pool->image.format.scale));
  MlirValue step = qf_arith(b, "mulf", count, qf_float(b, f64, window->l->format.scale));
  return qf_offset(b, qf_round_float(b, qf_arith(b, "divf", real_sum, step), QF_TIES_AWAY),
                   window->l->format.zero_point);
}

static QfStatus choose_average(const QfLowering *l, const QfFormat *input, Average **out_average) {
  static Average *const by_convention[] = {
      [QF_ROUND_AS_LITERT] = average_as_litert,
      [QF_ROUND_AS_PYTORCH] = average_as_pytorch,
      [QF_ROUND_BY_TRUNCATING] = average_by_truncating,
  };
  bool differs = input->scale != l->format.scale || input->zero_point != l->format.zero_point;
  *out_average = differs ? average_and_rescale : by_convention[l->options->rounding];
  if (l->options->rounding == QF_ROUND_AS_PYTORCH && input->bits != 8)
    return qf_error("rounding=pytorch is for 8-bit types only");
  if (!differs || l->options->rescale) return QF_OK;
  return qf_error(
      "the input and the result differ in scale or zero point, which LiteRT ignores; pass rescale=true to convert "
      "between them");
}

// 32, unless a window's sum could overflow that, as it is or less its zero points, with half the count added to round.
static int sum_bits(const Pool *pool) {
  const QfFormat *format = &pool->image.format;
  const QfKernelWindow *window = &pool->window;
  int64_t cells = QF_MIN(window->size[0], window->image[0]) * QF_MIN(window->size[1], window->image[1]);
  int64_t stored = QF_MAX(-format->min, format->max);
  int64_t centered = QF_MAX(format->zero_point - format->min, format->max - format->zero_point);
  return cells * QF_MAX(stored, centered) + cells / 2 > INT32_MAX ? 64 : 32;
}

static MlirValue average_floats(const Window *window) {
  MlirValue count = qf_convert(window->b, "sitofp", window->count, mlirValueGetType(window->sum));
  return qf_arith(window->b, "divf", window->sum, count);
}

QfStatus qf_lower_average_pool(QfLowering *l) {
  Pool pool;
  Average *average = average_floats;
  QF_TRY(read_pool(l, &pool));
  int bits = sum_bits(&pool);
  MlirValue wide = qf_pad_for_window(l->b, &pool.window, pool.image.value, 0);
  if (!l->format.is_float) {
    QF_TRY(choose_average(l, &pool.image.format, &average));
    wide = qf_widen(l->b, wide, pool.image.format.is_signed, bits);
  }
  MlirValue sums = slide(l->b, &pool, "linalg.pooling_nhwc_sum", wide, 0);

  QfLoop loop = qf_loop_begin(l->b, &pool.shape);
  Window window = {l, &loop.body, &pool, .sum = qf_loop_read(&loop, sums)};
  window.count = count_cells(&loop, &pool.window, qf_integer_type(l->b, bits));
  l->result = qf_loop_end(&loop, qf_saturate(&loop.body, average(&window), pool.bounds, &l->format));
  return QF_OK;
}

QfStatus qf_lower_max_pool(QfLowering *l) {
  Pool pool;
  QF_TRY(read_pool(l, &pool));
  const QfFormat *format = &l->format;
  bool is_unsigned = !format->is_signed && !format->is_float;
  QfBounds whole = qf_whole_range(format);
  MlirValue padded = qf_pad_for_window(l->b, &pool.window, pool.image.value, whole.min);
  l->result = slide(l->b, &pool, is_unsigned ? "linalg.pooling_nhwc_max_unsigned" : "linalg.pooling_nhwc_max", padded,
                    whole.min);
  if (pool.bounds.min == whole.min && pool.bounds.max == whole.max) return QF_OK;

  QfLoop loop = qf_loop_begin(l->b, &pool.shape);
  MlirValue largest = qf_loop_read(&loop, l->result);
  if (!format->is_float) largest = qf_resize(&loop.body, largest, format->is_signed, 32);
  l->result = qf_loop_end(&loop, qf_saturate(&loop.body, largest, pool.bounds, format));
  return QF_OK;
}
