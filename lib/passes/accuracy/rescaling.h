// Multiplying the channels of tensors by factors that the weights around them supply and take back.
#ifndef QF_PASSES_ACCURACY_RESCALING_H
#define QF_PASSES_ACCURACY_RESCALING_H

#include "passes/accuracy/network.h"

// A layer whose constant weights no other op reads, so that they can change.
typedef struct {
  const QfNode *node;
  QfLayer shape;
  const QfConstant *weights;
  const float *input_factors, *output_factors;  // Borrowed; NULL for none.
} QfScalableLayer;
typedef QF_VEC(QfScalableLayer *) QfScalableLayers;

typedef struct {
  QfTensor *tensor;
  QfChannelStats channels;
} QfRegionTensor;

// Tensors that can only take their factors together, because ops between them hand channels on or add them.
typedef struct {
  size_t channels;
  QF_VEC(QfRegionTensor) tensors;
  QfScalableLayers sources, readers;
  QfUses constants;  // Of elementwise ops; they are multiplied too.
  // By channel: the largest factor that keeps the values within a ReLU6, or 0 if they reach its limit and must stay.
  float *ceilings;
  float *factors;  // Ones, until a pass chooses others.
} QfRegion;

typedef struct {
  QfNetwork *network;
  QfScalableLayer **layers;  // By node; NULL for other ops.
  QF_VEC(QfRegion *) regions;
  QfRegion **region_of;  // By tensor; NULL if its channels cannot be rescaled in place.
} QfChannelRescaling;

// regions.c
// `with_floats` lets layers with float activations supply and take back the factors of an integer tensor.
QfChannelRescaling qf_find_regions(QfNetwork *network, bool with_floats);
// The nearest factor that the region allows.
float qf_allowed_factor(const QfRegion *region, size_t channel, double factor);

// rescaling.c
// Gives the region's tensors and constants its factors, and notes them in its layers. They must not change after this.
void qf_rescale_region(const QfChannelRescaling *rescaling, const QfRegion *region);
// Gives each layer that has factors new weights and a new bias. The graph is out of date afterwards.
QfStatus qf_rescale_layers(const QfChannelRescaling *rescaling);

#endif
