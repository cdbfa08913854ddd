// A nest of loops that computes one tensor, and the expressions in its body.
//
//   for each point of the parallel axes:
//     total = the `term` of every point of the reduced axes, combined
//     destination[address] = `value`, which may use the total
//
// Every memory access has a stride for each axis, so one form serves convolutions, pools, sums and elementwise ops.
#ifndef QF_CODEGEN_NEST_H
#define QF_CODEGEN_NEST_H

#include "codegen/isa.h"
#include "codegen/storage.h"

enum { QF_MAX_AXES = 20, QF_MAX_EXPR_OPERANDS = 4 };

// offset + the sum of each axis's position times its stride
typedef struct {
  int64_t offset, strides[QF_MAX_AXES];
} QfAddress;

typedef enum {
  QF_EXPR_CONSTANT,
  QF_EXPR_INDEX,  // The number that its address comes to.
  QF_EXPR_READ,   // From its storage at its address, plus operand 0 if it has one. Converts to its own type.
  QF_EXPR_TOTAL,
  // On two integers.
  QF_EXPR_ADD,
  QF_EXPR_SUBTRACT,
  QF_EXPR_MULTIPLY,
  QF_EXPR_DIVIDE,
  QF_EXPR_AND,
  QF_EXPR_OR,
  QF_EXPR_XOR,
  QF_EXPR_SHIFT_LEFT,
  QF_EXPR_SHIFT_RIGHT,
  QF_EXPR_SHIFT_RIGHT_UNSIGNED,
  QF_EXPR_MIN,
  QF_EXPR_MAX,
  QF_EXPR_MIN_UNSIGNED,
  QF_EXPR_MAX_UNSIGNED,
  // On one.
  QF_EXPR_RESIZE,  // Truncates, or extends the sign.
  QF_EXPR_EXTEND_UNSIGNED,
  // Never worked out in advance.
  QF_EXPR_COMPARE,
  QF_EXPR_SELECT,
  QF_EXPR_FLOAT,           // The op that it names, which takes or gives floats.
  QF_EXPR_MULTIPLY_SHIFT,  // (a * b + c) >> d, where a, b and the result fit 32 bits, and d is at most 32.
  QF_EXPR_DOT,             // Only as a term: what the nest's dot product adds, of two 32-bit words.
} QfExprKind;

// Never changed once it is made.
typedef struct QfExpr {
  QfExprKind kind;
  QfElement type;
  const struct QfExpr *operands[QF_MAX_EXPR_OPERANDS];
  const char *name;
  int64_t integer;  // A constant, or a comparison's predicate.
  double real;      // A constant.
  QfStorage *storage;
  QfAddress address;
  int group;  // Of a read for a dot product: so many neighbours, as they are kept, make its word.
  enum {
    QF_UNPACKED,
    QF_PACKED,          // The lane axis's stride holds for the start of a tile. Within it, lanes are neighbours.
    QF_PACKED_NIBBLES,  // The same, but odd chunks are in the high four bits of the even ones.
  } packing;
  // Worked out by `qf_expr`.
  QfIntRange range;
  unsigned axes;  // Bit i is set if it may vary along axis i.
} QfExpr;

// The innermost points that are computed at once: `rows` times `chunks` times `lanes` of them.
typedef struct {
  int lanes, chunks;  // Along the last parallel axis. So many columns are a panel.
  int rows;           // Along the axes from `first_row_axis` up to that one, counted through as one.
  int first_row_axis;
  bool panels_outside;  // The loop over panels is around that over rows.
  bool lanes_reduce;    // The lanes run along the last reduced axis instead, and the tile is one point.
  int first_unrolled_axis;
} QfTile;

typedef struct {
  QfArena *arena;
  MlirOperation origin;  // Nests of one op share a function.
  int parallel_count, axis_count;
  int64_t sizes[QF_MAX_AXES];
  const QfExpr *term;     // NULL if nothing is reduced.
  const QfExpr *combine;  // Only its kind, name and type count.
  const QfExpr *total;
  const QfExpr *value;
  const QfExpr *destination;  // A read.
  const QfDot *dot;
  QfTile tile;
} QfNest;

typedef QF_VEC(QfNest *) QfNests;

static inline int qf_lane_axis(const QfNest *nest) { return nest->parallel_count - 1; }
static inline bool qf_varies(const QfExpr *expr, int axis) { return expr->axes >> axis & 1; }
// The axes from `first` up to `end`, as bits.
static inline unsigned qf_axes_between(int first, int end) { return (1U << end) - (1U << first); }
static inline unsigned qf_reduced_axes(const QfNest *nest) {
  return qf_axes_between(nest->parallel_count, nest->axis_count);
}

// The number of points along these axes. It stops growing at 2^62.
int64_t qf_point_count(const QfNest *nest, unsigned axes);
// The address of a dense array over these axes.
QfAddress qf_dense_address(const QfNest *nest, unsigned axes);
QfIntRange qf_address_range(const QfNest *nest, const QfAddress *address);
// The address at point number `point` of these axes, with all others at 0.
int64_t qf_address_at(const QfNest *nest, const QfAddress *address, unsigned axes, int64_t point);

// Renumbers the axes: new axis i is old axis `order[i]`, or has size 1 if that is -1. Others must have size 1.
void qf_reorder_axes(QfNest *nest, const int *order, int parallel_count, int axis_count);
// Drops axes of size 1, and joins neighbours that every access runs through evenly. Leaves two parallel axes at least.
void qf_join_axes(QfNest *nest);

#endif
