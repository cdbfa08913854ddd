// Reads the attributes that describe a function's inputs and outputs.
#include "ir/ports.h"

#include <math.h>
#include <string.h>

const char *const qf_port_content_names[QF_CONTENT_COUNT] = {"unknown", "features", "image", "boxes", "audio"};

const char *qf_port_name(MlirOperation function, QfPortSide side, intptr_t position) {
  MlirAttribute port = qf_item(qf_attr(function, side == QF_INPUTS ? "arg_attrs" : "res_attrs"), position);
  return qf_as_string(qf_item(qf_entry(port, "tf_saved_model.index_path"), 0), NULL);
}

// A list of one number serves all channels. Numbers that no reader could use count as none.
static void read_normalization(MlirAttribute means, MlirAttribute deviations, QfPortMetadata *port) {
  intptr_t mean_count = qf_item_count(means), deviation_count = qf_item_count(deviations);
  intptr_t count = QF_MAX(mean_count, deviation_count);
  if (count > QF_MAX_IMAGE_CHANNELS) return;
  bool is_uniform = true;
  for (intptr_t i = 0; i < count; i++) {
    port->mean[i] = qf_as_float(qf_item(means, mean_count == 1 ? 0 : i), NAN);
    port->deviation[i] = qf_as_float(qf_item(deviations, deviation_count == 1 ? 0 : i), NAN);
    if (!isfinite(port->mean[i]) || !isfinite(port->deviation[i]) || port->deviation[i] == 0) return;
    is_uniform &= port->mean[i] == port->mean[0] && port->deviation[i] == port->deviation[0];
  }
  port->channels = (size_t)(is_uniform ? QF_MIN(count, 1) : count);
}

QfPortMetadata qf_port_metadata(MlirOperation function, QfPortSide side, intptr_t position) {
  MlirAttribute all = qf_attr(function, QF_METADATA), own = qf_item(qf_entry(all, qf_port_side_key(side)), position);
  QfPortMetadata port = {
      .name = qf_as_string(qf_entry(own, "name"), ""),
      .description = qf_as_string(qf_entry(own, "description"), ""),
      .has_labels = qf_entry(own, "labels").ptr,
      .has_score_calibration = qf_entry(own, "score_calibration").ptr,
      .is_damaged = qf_entry(all, "damaged").ptr,
  };
  for (QfPortContent content = 0; content < QF_CONTENT_COUNT; content++) {
    if (!strcmp(qf_as_string(qf_entry(own, "content"), ""), qf_port_content_names[content])) port.content = content;
  }
  read_normalization(qf_entry(own, "mean"), qf_entry(own, "std"), &port);
  return port;
}
