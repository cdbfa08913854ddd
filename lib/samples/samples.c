// Decides which files behind a path are the samples, and hashes samples.
#include "samples/samples.h"

#include <string.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "samples/folder.h"
#include "samples/sources.h"
#include "support/output.h"

enum { MAX_PASSED_OVER = 8 };

bool qf_samples_pass_over(QfSampleSource *source, const char *what) {
  QF_EACH (known, &source->passed_over) {
    if (!strcmp(*known, what)) return false;
  }
  if (source->passed_over.count > MAX_PASSED_OVER) return false;
  const char *kept = source->passed_over.count < MAX_PASSED_OVER ? qf_arena_format(&source->arena, "%s", what) : "more";
  QF_PUSH(&source->arena, &source->passed_over, kept);
  return true;
}

void qf_samples_warn(QfSampleSource *source, const char *format, ...) {
  QfText text = {0};
  qf_text_add(&text, "%s: ", source->name);
  QF_TEXT_ADD_ARGUMENTS(&text, format);
  const char *message = qf_text_move_to(&text, &source->arena);
  QF_PUSH(&source->arena, &source->warnings, message);
}

// Files with one extension.
typedef struct {
  const char *first;
  size_t count;
} Kind;

// Files that may be samples in another format are worth a warning.
static void pass_over_others(QfListing *listing, QfSampleSource *source) {
  QF_VEC(Kind *) kinds = {0};
  QfMap by_extension = {0};
  QF_EACH (path, &listing->others) {
    uint64_t key = XXH3_64bits(qf_extension(*path), strlen(qf_extension(*path)));
    Kind *kind = qf_map_get(&by_extension, key);
    if (!kind) {
      kind = qf_arena_copy(&listing->arena, &(Kind){*path, 0}, sizeof *kind);
      qf_map_put(&listing->arena, &by_extension, key, kind);
      QF_PUSH(&listing->arena, &kinds, kind);
    }
    kind->count++;
  }
  QF_EACH (item, &kinds) {
    const Kind *kind = *item;
    const char *extension = qf_extension(kind->first);
    const char *what = kind->count == 1
                           ? qf_arena_format(&listing->arena, "'%s'", qf_path_within(source->name, kind->first))
                       : *extension ? qf_arena_format(&listing->arena, "%zu %s files", kind->count, extension)
                                    : qf_arena_format(&listing->arena, "%zu files without an extension", kind->count);
    qf_samples_pass_over(source, what);
    if (qf_is_foreign_picture(kind->first) || kind->count > 2 * source->count)
      qf_samples_warn(source, "passed over %s; samples are .npy or .npz files, or JPEG, PNG or BMP pictures", what);
  }
}

// Labels may fit a model by chance. A model with several inputs finds its arrays by name, and one may be "labels".
static void set_labels_aside(QfListing *listing, const QfModelInputs *model) {
  size_t kept = 0, labels = 0;
  QF_EACH (path, &listing->arrays) labels += qf_is_named_as_labels(*path);
  if (!qf_has_one_input(model) || (labels == listing->arrays.count && !listing->pictures.count)) return;
  QF_EACH (path, &listing->arrays) {
    if (qf_is_named_as_labels(*path))
      QF_PUSH(&listing->arena, &listing->others, *path);
    else
      listing->arrays.items[kept++] = *path;
  }
  listing->arrays.count = kept;
}

static bool holds_samples(const char *path, const QfModelInputs *model) {
  QfSampleSource *source;
  qf_status_free(qf_array_source_open(path, &(QfStrings){&path, 1, 1}, model, &source));
  if (source) source->close(source);
  return source;
}

static QfStatus open_pictures(QfListing *listing, const char *path, const QfModelInputs *model,
                              const QfImageOptions *images, QfSampleSource **out_source) {
  QF_EACH (array, &listing->arrays) {
    if (listing->arrays.count > 1 || holds_samples(*array, model))
      return qf_error("%s: the folder holds both pictures and NumPy files, such as '%s'; keep one kind in it", path,
                      qf_path_within(path, *array));
    QF_PUSH(&listing->arena, &listing->others, *array);
  }
  return qf_image_source_open(path, &listing->pictures, model, images, out_source);
}

static QfStatus open_listed(QfListing *listing, const char *path, const QfModelInputs *model,
                            const QfImageOptions *images, QfSampleSource **out_source) {
  set_labels_aside(listing, model);
  if (listing->pictures.count) return open_pictures(listing, path, model, images, out_source);
  if (!listing->arrays.count) {
    const char *other = listing->others.count ? qf_path_within(path, listing->others.items[0]) : NULL;
    return qf_error("%s: the folder has no .npz, .npy, .jpg, .jpeg, .png or .bmp file%s", path,
                    other ? qf_arena_format(&listing->arena, ", only others such as '%s'", other) : "");
  }
  if (images->mean || images->scale || images->resize != QF_RESIZE_STRETCH) {
    return qf_usage_error("%s: --resize, --pixel-mean and --pixel-scale apply to pictures, not to arrays", path);
  }
  return qf_array_source_open(path, &listing->arrays, model, out_source);
}

QfStatus qf_samples_open(const char *path, const QfModelInputs *model, const QfImageOptions *images,
                         QfSampleSource **out_source) {
  *out_source = NULL;
  QfListing listing;
  QfStatus status = qf_list_files(path, &listing);
  if (!status) status = open_listed(&listing, path, model, images ? images : &(QfImageOptions){0}, out_source);
  if (*out_source) pass_over_others(&listing, *out_source);
  qf_arena_free(&listing.arena);
  return status;
}

bool qf_samples_include(const char *folder, const char *path) {
  if (access(path, F_OK) != 0) return false;
  QfListing listing;
  qf_status_free(qf_list_files(folder, &listing));
  bool found = false;
  QF_EACH (file, &listing.arrays) found = found || qf_same_file(path, *file);
  QF_EACH (file, &listing.pictures) found = found || qf_same_file(path, *file);
  qf_arena_free(&listing.arena);
  return found;
}

uint64_t qf_sample_hash(const QfSample *sample, const QfModelInputs *model) {
  uint64_t hash = sample->signature;
  for (size_t i = 0; i < sample->steps * model->signatures[sample->signature].input_count; i++) {
    const QfArray *array = &sample->inputs[i];
    hash = XXH3_64bits_withSeed(array->dims.sizes, (size_t)array->dims.rank * sizeof(int64_t), hash);
    hash = XXH3_64bits_withSeed(array->data, qf_dims_count(&array->dims) * qf_dtype(array->type)->size, hash);
  }
  return hash;
}
