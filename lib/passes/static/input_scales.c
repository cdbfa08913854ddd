// The scales of integer inputs that follow from what is fed to them, and not from the samples: pixels and indices.
#include "passes/static/scale_plan.h"

enum { BRIGHTEST = 255 };

static void pin(QfScalePlan *plan, const QfModelPort *port, QfAffine affine) {
  QfGroup *group = qf_group_of(plan, port->tensor);
  group->fixed = affine;
  group->range = qf_affine_range(affine);
  group->pinned = true;
}

static void warn(const QfScalePlan *plan, const QfModelPort *port, const char *what, const char *advice) {
  qf_pass_note(plan->run, true, qf_arena_format(plan->arena, "the input '%s' %s", qf_model_port_name(port), what),
               advice);
}

// What the float model gets for the pixels from 0 to 255.
static QfInterval pixel_range(const QfPortMetadata *image) {
  QfInterval range = QF_NO_INTERVAL;
  for (size_t i = 0; i < image->channels; i++) {
    QfInterval centred = {0 - image->mean[i], BRIGHTEST - image->mean[i]};
    range = qf_interval_hull(range, qf_interval_times(centred, 1 / image->deviation[i]));
  }
  return range;
}

void qf_check_pixel_range(const QfScalePlan *plan, const QfModelPort *port) {
  // Resizing overshoots a little, and dull pictures use a part of the range; a wrong scaling is off by far more.
  static const double most_overshoot = 0.25, least_share = 1.0 / 16;
  QfPortMetadata image = qf_port_metadata(port->function, QF_INPUTS, port->position);
  if (!qf_is_image(&image) || !image.channels || !port->tensor->stats.ptr || port->tensor->measured.by_hand) return;
  QfInterval stated = pixel_range(&image), seen = port->tensor->measured.range;
  double width = stated.max - stated.min, overshoot = fmax(stated.min - seen.min, seen.max - stated.max);
  if (overshoot <= most_overshoot * width && seen.max - seen.min >= least_share * width) return;
  warn(plan, port,
       qf_arena_format(plan->arena, "has samples from %.4g to %.4g, but the model's metadata says %.4g to %.4g",
                       seen.min, seen.max, stated.min, stated.max),
       "normalize them as the model expects");
}

// The Task library and MediaPipe copy raw pixels into a uint8 input, and never look at its scale.
static QfStatus plan_pixels(QfScalePlan *plan, const QfModelPort *port, const QfPortMetadata *image) {
  if (!image->channels) {
    if (!port->tensor->measured.by_hand)
      warn(plan, port,
           "cannot be scaled for raw pixels, since the model's metadata gives no mean and deviation that can be read",
           "set what the pixels 0 and 255 stand for with --range");
    return QF_OK;
  }
  double zero = round(image->mean[0]), scale = (float)(1 / image->deviation[0]);
  const char *obstacle = image->channels > 1 ? "a mean and a deviation that differ by channel"
                         : zero < 0 || zero > BRIGHTEST || !(scale > 0 && isfinite(scale))
                             ? "a mean outside 0 to 255 or a negative deviation"
                             : NULL;
  QfAffine affine = {8, scale, obstacle ? 0 : (int64_t)zero - 128};
  if (port->tensor->measured.by_hand) {
    QfInterval given = port->tensor->measured.range, stated = pixel_range(image);
    if (obstacle || fmax(fabs(given.min - stated.min), fabs(given.max - stated.max)) > scale)
      warn(plan, port, "has a --range that does not follow the model's metadata",
           "the Task library and MediaPipe, which feed it raw pixels, will get wrong results");
    return QF_OK;
  }
  if (obstacle)
    return qf_refuse_port(
        port, qf_arena_format(plan->arena,
                              "readers of the metadata would feed it raw pixels, and no scale can stand for %s; "
                              "give --input-type float32, or --range if your own code feeds it",
                              obstacle));
  pin(plan, port, affine);
  return QF_OK;
}

// A power of two keeps whole numbers exact. Below 1, it leaves steps between them for the values that are no indices.
static QfStatus plan_indices(QfScalePlan *plan, const QfModelPort *port, const QfIndexUse *use) {
  unsigned bits = qf_io_bits(port->type);
  QfInterval seen = port->tensor->measured.range;
  QfInterval range = qf_interval_hull(seen, (QfInterval){0, (double)QF_MAX(use->rows - 1, 0)});
  range = (QfInterval){floor(range.min), ceil(range.max)};
  double step = qf_affine_step(range, bits);
  if (step > 1)
    return qf_refuse_port(port, qf_arena_format(plan->arena,
                                                "it holds indices from %.0f to %.0f, which that type cannot hold "
                                                "exactly; give it a wider type, or float32, with --input-type",
                                                range.min, range.max));
  bool is_whole = seen.min == floor(seen.min) && seen.max == floor(seen.max);
  double scale = (is_whole && !use->is_computed_with) || step == 0 ? 1 : exp2(ceil(log2(step)));
  // Where there is room, the stored integer is the index itself.
  int64_t lowest = -128 - (int64_t)(range.min / scale), plain = port->type == QF_IO_UINT8 ? -128 : 0;
  bool has_room = plain >= lowest && (double)plain + range.max / scale <= 127;
  pin(plan, port, (QfAffine){bits, scale, bits > 8 ? 0 : has_room ? plain : lowest});
  return QF_OK;
}

QfStatus qf_plan_input_scale(QfScalePlan *plan, const QfModelPort *port) {
  const QfIndexUse *indices = &qf_tensor_plan(plan, port->tensor)->indices;
  if (indices->is_cast) return port->tensor->measured.by_hand ? QF_OK : plan_indices(plan, port, indices);
  QfPortMetadata image = qf_port_metadata(port->function, QF_INPUTS, port->position);
  if (port->type == QF_IO_UINT8 && (qf_is_image(&image) || image.is_damaged)) return plan_pixels(plan, port, &image);
  if (qf_is_image(&image))
    qf_pass_note(plan->run, false, "the Task library and MediaPipe take an image only as float32 or uint8", NULL);
  return QF_OK;
}
