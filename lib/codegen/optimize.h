// The steps that make a nest fast, in the order in which they are taken. None changes a result.
#ifndef QF_CODEGEN_OPTIMIZE_H
#define QF_CODEGEN_OPTIMIZE_H

#include "codegen/expr.h"

// Whether the term multiplies something that is the same in every lane by something that is not: a matrix product.
// Gives the second, or NULL.
const QfExpr *qf_product_weights(const QfNest *nest);

// Moves a zero point out of a sum of products, and picks the dot product instruction. That may change how the input is
// kept. Gives a nest that must run first, or NULL.
QfNest *qf_prepare_products(QfNest *nest, const QfIsa *isa);
// Turns 64-bit rescaling, and division, into what vector instructions do well.
void qf_narrow_arithmetic(QfNest *nest, const QfIsa *isa);
// Sets the tile. It may reorder the parallel axes.
void qf_choose_tile(QfNest *nest, const QfIsa *isa);
// Lays a product's constant weights out in the order in which its tiles read them.
void qf_pack_weights(QfNest *nest);

#endif
