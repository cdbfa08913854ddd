// A function's inputs and outputs: their names, and what the model's metadata says of them.
#ifndef QF_IR_PORTS_H
#define QF_IR_PORTS_H

#include "ir/attributes.h"

typedef enum { QF_INPUTS, QF_OUTPUTS } QfPortSide;

// On the first function, from TFLITE_METADATA: under each of these keys, an array with a dictionary for each port.
#define QF_METADATA "qf.metadata"
static inline const char *qf_port_side_key(QfPortSide side) { return side == QF_INPUTS ? "inputs" : "outputs"; }

// As in the signature, or NULL. Lives as long as the context.
const char *qf_port_name(MlirOperation function, QfPortSide side, intptr_t position);

// In the order of the metadata's own list.
typedef enum {
  QF_CONTENT_UNKNOWN,
  QF_CONTENT_FEATURES,
  QF_CONTENT_IMAGE,
  QF_CONTENT_BOXES,
  QF_CONTENT_AUDIO,
  QF_CONTENT_COUNT,
} QfPortContent;
extern const char *const qf_port_content_names[QF_CONTENT_COUNT];

enum { QF_MAX_IMAGE_CHANNELS = 4 };

// Strings live as long as the context. A port that has no metadata has "" for them, and zeros for the rest.
typedef struct {
  const char *name, *description;
  QfPortContent content;
  bool has_labels;             // A file names the classes along one of its axes.
  bool has_score_calibration;  // Readers pass each value through a sigmoid of its own.
  bool is_damaged;             // The model has metadata, which cannot be read.
  // Readers give a float input (pixel - mean) / deviation. There is one pair for all channels, one for each, or none.
  size_t channels;
  double mean[QF_MAX_IMAGE_CHANNELS], deviation[QF_MAX_IMAGE_CHANNELS];
} QfPortMetadata;

QfPortMetadata qf_port_metadata(MlirOperation function, QfPortSide side, intptr_t position);
// Readers also take a port for an image if it is normalized and its content is not stated.
static inline bool qf_is_image(const QfPortMetadata *port) {
  return port->content == QF_CONTENT_IMAGE || (port->content == QF_CONTENT_UNKNOWN && port->channels);
}

#endif
