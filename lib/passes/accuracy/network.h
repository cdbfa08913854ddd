// A module's graph with the full statistics of its tensors: what the accuracy passes reason about.
#ifndef QF_PASSES_ACCURACY_NETWORK_H
#define QF_PASSES_ACCURACY_NETWORK_H

#include "ops/layer.h"
#include "passes/static/graph.h"
#include "stats/stats.h"

typedef struct {
  QfGraphOptions graph;
  bool per_tensor;
  const char *stats;
} QfNetworkOptions;
// These stand in for the job in the driver and the plugin.
extern const QfOption qf_network_options[];

typedef struct {
  const QfNode *node;
  size_t operand;
} QfUse;
typedef QF_VEC(QfUse) QfUses;

typedef struct {
  QfPassRun *run;
  QfArena *arena;
  const QfStats *stats;
  QfGraph graph;
  QfUses *uses;  // By tensor.
} QfNetwork;

// Calls `work` with a network that is valid until it returns.
QfStatus qf_with_network(QfPassRun *run, const QfNetworkOptions *options, QfStatus (*work)(QfNetwork *network));

// False unless the node is a layer that reads and writes float32.
bool qf_float_layer_of(const QfNode *node, QfLayer *out_layer);

// Gives a new value the statistics of a part of another tensor in its function.
void qf_measure_as_part(MlirValue value, QfTensorKey key);
// What the samples showed of a value; NULL if none reached it, or it has been rescaled since.
const QfAccumulator *qf_histogram_of(const QfNetwork *network, MlirValue value);

typedef struct {
  QfChannel *items;
  size_t count;
} QfChannelStats;

// Along the last axis, after any rescaling, in the arena. Empty unless they were measured, fit the value's type, and
// hold no mask and nothing that is not finite.
QfChannelStats qf_channel_stats(const QfNetwork *network, MlirValue value);
// The same, with each range cut to that of the tensor's stats op. Empty if it has none, or that was set by hand.
QfChannelStats qf_scalable_channels(const QfNetwork *network, const QfTensor *tensor);
QfInterval qf_scaled_range(QfChannelStats channels, const float *factors);
static inline double qf_channel_magnitude(QfChannel channel) { return fmaxf(-channel.range.min, channel.range.max); }

#endif
