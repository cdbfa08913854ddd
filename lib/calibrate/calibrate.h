// Measures the statistics of a float model's tensors.
#ifndef QF_CALIBRATE_CALIBRATE_H
#define QF_CALIBRATE_CALIBRATE_H

#include "execute/runner.h"

typedef struct {
  const char *name;   // For messages.
  MlirModule module;  // As it was imported.
  const QfMappedFile *file;
  QfFingerprint fingerprint;
  QfShard shard;  // {0} for all samples.
} QfCalibration;

// The caller destroys the statistics.
QfStatus qf_calibrate(QfRunner *runner, const QfCalibration *calibration, QfStats **out_stats);

#endif
