// Finds the sample files behind a path, and hashes samples.
#include "samples/samples.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "samples/sources.h"
#include "support/map.h"
#include "support/output.h"

enum { MAX_FOLDER_DEPTH = 16 };

typedef struct {
  QfArena arena;
  QfStrings arrays, pictures;
  QfMap visited_folders;
} Listing;

static QfStrings *list_for(Listing *listing, const char *name) {
  static const struct {
    const char *extension;
    bool is_picture;
  } kinds[] = {{".npz", false}, {".npy", false}, {".jpg", true}, {".jpeg", true}, {".png", true}};
  const char *extension = strrchr(name, '.');
  for (size_t i = 0; extension && i < QF_COUNT(kinds); i++) {
    if (strcasecmp(extension, kinds[i].extension) != 0) continue;
    return kinds[i].is_picture ? &listing->pictures : &listing->arrays;
  }
  return NULL;
}

static QfStatus list_folder(Listing *listing, const char *folder, int depth);

static QfStatus list_entry(Listing *listing, const char *folder, const char *name, int depth) {
  if (name[0] == '.') return QF_OK;  // Also the "._" twins that macOS leaves beside files.
  const char *path = qf_arena_format(&listing->arena, "%s%s%s", folder, strrchr(folder, 0)[-1] == '/' ? "" : "/", name);
  QfStrings *list = list_for(listing, name);
  struct stat info;
  if (stat(path, &info) != 0) return list ? qf_errno_error("%s", path) : QF_OK;
  if (S_ISREG(info.st_mode) && list) QF_PUSH(&listing->arena, list, path);
  return S_ISDIR(info.st_mode) ? list_folder(listing, path, depth + 1) : QF_OK;
}

// Unlike alphasort, this does not depend on the locale.
static int compare_names(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

static QfStatus list_folder(Listing *listing, const char *folder, int depth) {
  if (depth > MAX_FOLDER_DEPTH) return qf_error("%s: folders are nested more than %d deep", folder, MAX_FOLDER_DEPTH);
  struct stat info;
  if (stat(folder, &info) != 0) return qf_errno_error("%s", folder);
  uint64_t identity = XXH3_64bits_withSeed(&info.st_ino, sizeof info.st_ino, info.st_dev);
  if (!qf_map_add(&listing->arena, &listing->visited_folders, identity)) return QF_OK;
  struct dirent **entries;
  int count = scandir(folder, &entries, NULL, compare_names);
  if (count < 0) return qf_errno_error("%s", folder);
  QfStatus status = QF_OK;
  for (int i = 0; i < count; i++) {
    if (!status) status = list_entry(listing, folder, entries[i]->d_name, depth);
    free(entries[i]);
  }
  free(entries);
  return status;
}

static QfStatus open_listed(Listing *listing, const char *path, const QfModelInputs *model,
                            const QfImageOptions *images, QfSampleSource **out_source) {
  struct stat info;
  if (stat(path, &info) == 0 && S_ISDIR(info.st_mode)) {
    QF_TRY(list_folder(listing, path, 0));
  } else {
    QfStrings *list = list_for(listing, path);
    if (!list) list = &listing->arrays;
    QF_PUSH(&listing->arena, list, path);
  }
  // One array beside pictures is their labels.
  if (listing->pictures.count && listing->arrays.count > 1) {
    return qf_error("%s: the folder holds both pictures and NumPy files; keep one kind in it", path);
  }
  if (listing->pictures.count) return qf_image_source_open(path, &listing->pictures, model, images, out_source);
  if (!listing->arrays.count) return qf_error("%s: the folder has no .npz, .npy, .jpg, .jpeg or .png file", path);
  if (images->mean || images->scale || images->resize != QF_RESIZE_STRETCH) {
    return qf_usage_error("%s: --resize, --pixel-mean and --pixel-scale apply to pictures, not to arrays", path);
  }
  return qf_array_source_open(path, &listing->arrays, model, out_source);
}

QfStatus qf_samples_open(const char *path, const QfModelInputs *model, const QfImageOptions *images,
                         QfSampleSource **out_source) {
  *out_source = NULL;
  Listing listing = {0};
  QfStatus status = open_listed(&listing, path, model, images ? images : &(QfImageOptions){0}, out_source);
  qf_arena_free(&listing.arena);
  return status;
}

bool qf_samples_include(const char *folder, const char *path) {
  if (access(path, F_OK) != 0) return false;
  Listing listing = {0};
  qf_status_free(list_folder(&listing, folder, 0));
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
