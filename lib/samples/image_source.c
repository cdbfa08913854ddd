// Samples from a folder of pictures.
#include <math.h>
#include <stb/stb_image_resize.h>
#include <stdlib.h>
#include <string.h>

#include "samples/fit.h"
#include "samples/folder.h"
#include "samples/picture.h"
#include "samples/sources.h"
#include "support/mapped_file.h"

enum { MAX_CHANNELS = 4, NO_AXIS = -1, MAX_INPUT_SIDE = 1 << 13, MAX_SHRINK = 1 << 10 };

static const char *const resize_choices[] = {"stretch", "crop", "none", NULL};

const QfOption qf_image_options[] = {
    QF_CHOICE_OPTION(QfImageOptions, resize, "resize", "stretch", resize_choices,
                     "How pictures get the input's size; crop keeps their middle, undistorted"),
    QF_STRING_OPTION(QfImageOptions, mean, "pixel-mean", NULL,
                     "Subtracted from pixels (0 to 255): one number, or one for each channel", .metavar = "M[,M,M]"),
    QF_STRING_OPTION(QfImageOptions, scale, "pixel-scale", NULL,
                     "Multiplies pixels after that; fractions such as 1/255 are allowed", .metavar = "S[,S,S]"),
    {0},
};

// Which axes of the input hold a picture. The width follows the height.
typedef struct {
  int rank, height_axis, channel_axis;
} Layout;

static const Layout layouts[] = {
    {4, 1, 3}, {4, 2, 1}, {3, 0, 2}, {3, 1, 0}, {3, 1, NO_AXIS}, {2, 0, NO_AXIS},
};

// A fraction keeps its divisor, so that 1/255 gives what dividing by 255 gives.
typedef struct {
  double numerator, denominator;
} Fraction;

typedef struct {
  QfSampleSource base;
  QfStrings files;
  size_t next_file;

  const QfInputSpec *input;
  Layout layout;
  int channels;
  QfResize resize;
  uint8_t levels[MAX_CHANNELS][256 * sizeof(double)];  // What each pixel value becomes, in the input's type.

  QfSample sample;
  QfArray array;
  uint8_t *data;
} Source;

static bool layout_fits(Layout layout, const QfDims *dims) {
  if (layout.rank != dims->rank) return false;
  for (int axis = 0; axis < dims->rank; axis++) {
    int64_t size = dims->sizes[axis];
    bool is_side = axis == layout.height_axis || axis == layout.height_axis + 1;
    bool fits = axis == layout.channel_axis ? size == 1 || size == 3 || size == 4
                : is_side                   ? size < 0 || (size > 1 && size <= MAX_INPUT_SIDE)
                                            : size < 0 || size == 1;
    if (!fits) return false;
  }
  return true;
}

static QfStatus choose_layout(Source *source, const QfModelInputs *model) {
  for (size_t i = 0; qf_has_one_input(model) && i < QF_COUNT(layouts); i++) {
    source->input = model->signatures[0].inputs;
    if (!layout_fits(layouts[i], &source->input->dims)) continue;
    source->layout = layouts[i];
    int axis = layouts[i].channel_axis;
    source->channels = axis == NO_AXIS ? 1 : (int)source->input->dims.sizes[axis];
    return QF_OK;
  }
  QfText inputs = {0};
  qf_text_add_model_inputs(&inputs, model);
  QfStatus status = qf_error("%s: pictures suit a model whose only input is one picture, but this one takes %s",
                             source->base.name, qf_text_string(&inputs));
  qf_text_free(&inputs);
  return status;
}

static QfStatus parse_per_channel(const char *flag, const char *text, int channels, Fraction *out_values) {
  int count = 0;
  bool valid = true;
  char *end;
  const char *at = text;
  do {
    Fraction value = {strtod(at, &end), 1};
    valid = end != at && count < channels;
    if (*end == '/') value.denominator = strtod(end + 1, &end);
    valid &= isfinite(value.numerator / value.denominator) != 0;
    if (valid) out_values[count++] = value;
    at = end + 1;
  } while (valid && *end == ',');
  if (!valid || *end || (count != 1 && count != channels)) {
    return qf_usage_error("--%s takes one number, or one for each of the input's %d channel%s, not '%s'", flag,
                          channels, qf_plural(channels), text);
  }
  for (; count < channels; count++) out_values[count] = out_values[0];
  return QF_OK;
}

// Equal values give equal text, however they were written.
static void record_flag(Source *source, const char *flag, const Fraction *values) {
  QfText text = {0};
  bool is_uniform = true;
  for (int c = 1; c < source->channels; c++)
    is_uniform &= values[c].numerator / values[c].denominator == values[0].numerator / values[0].denominator;
  qf_text_add(&text, "--%s", flag);
  for (int c = 0; c < (is_uniform ? 1 : source->channels); c++)
    qf_text_add(&text, "%c%.6g", c ? ',' : ' ', values[c].numerator / values[c].denominator);
  const char *recorded = qf_text_move_to(&text, &source->base.arena);
  QF_PUSH(&source->base.arena, &source->base.flags, recorded);
}

static QfStatus choose_normalization(Source *source, const QfImageOptions *options, Fraction *mean, Fraction *scale) {
  QF_TRY(parse_per_channel("pixel-mean", options->mean ? options->mean : "0", source->channels, mean));
  QF_TRY(parse_per_channel("pixel-scale", options->scale ? options->scale : "1", source->channels, scale));
  if (options->mean || options->scale || qf_dtype(source->input->type)->kind != 'f') return QF_OK;
  size_t stated = options->stated_channels;
  if (stated != 1 && stated != (size_t)source->channels) {
    qf_samples_warn(
        &source->base,
        "pixels go to the model as 0 to 255; if it was trained on others, set --pixel-mean and --pixel-scale");
    return QF_OK;
  }
  for (size_t c = 0; c < (size_t)source->channels; c++) {
    mean[c].numerator = options->stated_means[c % stated];
    scale[c].denominator = options->stated_deviations[c % stated];
  }
  return QF_OK;
}

static QfStatus make_levels(Source *source, const QfImageOptions *options) {
  Fraction mean[MAX_CHANNELS] = {0}, scale[MAX_CHANNELS] = {0};
  QF_TRY(choose_normalization(source, options, mean, scale));
  record_flag(source, "pixel-mean", mean);
  record_flag(source, "pixel-scale", scale);
  const QfDtypeTraits *type = qf_dtype(source->input->type);
  for (int c = 0; c < source->channels; c++) {
    double levels[256], misfit;
    for (int pixel = 0; pixel < 256; pixel++) {
      double level = (pixel - mean[c].numerator / mean[c].denominator) * scale[c].numerator / scale[c].denominator;
      levels[pixel] = type->kind == 'f' ? level : round(level);
    }
    if (!qf_dtype_convert(QF_DTYPE_FLOAT64, levels, source->input->type, source->levels[c], 256, &misfit)) {
      return qf_error("%s: a pixel can become %g, but the model takes %s; set --pixel-mean", source->base.name, misfit,
                      type->name);
    }
  }
  return QF_OK;
}

// Bicubic, and averaging when it shrinks.
static QfStatus resize_picture(QfPicture *picture, int width, int height, QfResize resize) {
  if (picture->width == width && picture->height == height) return QF_OK;
  if (resize == QF_RESIZE_NONE || picture->width / width > MAX_SHRINK || picture->height / height > MAX_SHRINK) {
    return qf_error("it is %d wide and %d high, but the model takes %d by %d", picture->width, picture->height, width,
                    height);
  }
  int kept_width = picture->width, kept_height = picture->height;
  if (resize == QF_RESIZE_CROP) {
    double zoom = fmin((double)picture->width / width, (double)picture->height / height);
    kept_width = QF_MAX((int)lround(width * zoom), 1);
    kept_height = QF_MAX((int)lround(height * zoom), 1);
  }
  size_t corner =
      (size_t)(picture->height - kept_height) / 2 * (size_t)picture->width + (size_t)(picture->width - kept_width) / 2;
  QfPicture resized = {width, height, qf_alloc((size_t)width * (size_t)height, 4)};
  int done = stbir_resize_uint8_generic(picture->pixels + corner * 4, kept_width, kept_height, picture->width * 4,
                                        resized.pixels, width, height, 0, 4, STBIR_ALPHA_CHANNEL_NONE, 0,
                                        STBIR_EDGE_CLAMP, STBIR_FILTER_CATMULLROM, STBIR_COLORSPACE_LINEAR, NULL);
  free(picture->pixels);
  *picture = resized;
  return done ? QF_OK : qf_error("there is not enough memory to resize it");
}

// ITU-R BT.601.
static uint8_t luma(const uint8_t *pixel) {
  return (uint8_t)((299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000);
}

static QfStatus fill_array(Source *source, QfPicture *picture) {
  QfDims dims = source->input->dims;
  int64_t *sides = dims.sizes + source->layout.height_axis;
  if (sides[0] < 0) sides[0] = picture->height;
  if (sides[1] < 0) sides[1] = picture->width;
  if (dims.sizes[0] < 0) dims.sizes[0] = 1;
  QF_TRY(resize_picture(picture, (int)sides[1], (int)sides[0], source->resize));

  size_t pixels = (size_t)(sides[0] * sides[1]), channels = (size_t)source->channels;
  size_t size = qf_dtype(source->input->type)->size;
  bool planar = source->layout.channel_axis < source->layout.height_axis;
  source->data = qf_realloc(source->data, pixels * channels, size);
  for (size_t i = 0; i < pixels; i++) {
    const uint8_t *pixel = picture->pixels + i * 4;
    for (size_t c = 0; c < channels; c++) {
      size_t level = channels == 1 ? luma(pixel) : pixel[c];
      memcpy(source->data + (planar ? c * pixels + i : i * channels + c) * size, source->levels[c] + level * size,
             size);
    }
  }
  source->array = (QfArray){source->input->type, dims, source->data};
  return QF_OK;
}

static QfStatus next_sample(QfSampleSource *base, size_t skip, const QfSample **out_sample) {
  Source *source = (Source *)base;
  *out_sample = NULL;
  source->next_file += QF_MIN(skip, source->files.count - source->next_file);
  if (source->next_file == source->files.count) return QF_OK;
  const char *path = source->files.items[source->next_file++];
  QfMappedFile file;
  QF_TRY(qf_mapped_file_open(path, &file));
  QfPicture picture;
  QfStatus status = qf_picture_decode(file.bytes, &picture);
  if (!status) status = fill_array(source, &picture);
  free(picture.pixels);
  qf_mapped_file_close(&file);
  QF_TRY(qf_status_within(status, "%s", path));
  source->sample = (QfSample){.name = path, .steps = 1, .inputs = &source->array};
  *out_sample = &source->sample;
  return QF_OK;
}

static QfStatus rewind_source(QfSampleSource *base) {
  ((Source *)base)->next_file = 0;
  return QF_OK;
}

static void close_source(QfSampleSource *base) {
  Source *source = (Source *)base;
  free(source->data);
  qf_arena_free(&source->base.arena);
  free(source);
}

QfStatus qf_image_source_open(const char *name, const QfStrings *files, const QfModelInputs *model,
                              const QfImageOptions *options, QfSampleSource **out_source) {
  Source *source = qf_alloc(1, sizeof *source);
  source->base =
      (QfSampleSource){.next = next_sample, .rewind = rewind_source, .close = close_source, .count = files->count};
  QfArena *arena = &source->base.arena;
  source->base.name = qf_arena_format(arena, "%s", name);
  source->resize = options->resize;
  QF_PUSH(arena, &source->base.flags, qf_arena_format(arena, "--resize %s", resize_choices[options->resize]));
  QF_EACH (file, files) {
    const char *path = qf_arena_format(arena, "%s", *file);
    QF_PUSH(arena, &source->files, path);
    QF_PUSH(arena, &source->base.files, (QfSampleFile){qf_path_within(name, path), 1});
  }
  QfStatus status = choose_layout(source, model);
  if (!status) status = make_levels(source, options);
  if (status) close_source(&source->base);
  *out_source = status ? NULL : &source->base;
  return status;
}
