// Lists the files behind a path, and tells from their names what they hold.
#include "samples/folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

enum { MAX_FOLDER_DEPTH = 16 };

const char *qf_extension(const char *path) {
  const char *name = basename(path), *dot = strrchr(name, '.');
  return dot ? dot : "";
}

const char *qf_path_within(const char *folder, const char *path) {
  const char *rest = path + strlen(folder);
  return *rest ? rest + strspn(rest, "/") : path;
}

static bool is_named(const char *path, const char *pattern) {
  return fnmatch(pattern, basename(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool qf_is_named_as_labels(const char *path) {
  return is_named(path, "@(label|target|y|?(*[-_. ])@(labels|targets)).np[yz]");
}

bool qf_is_foreign_picture(const char *path) {
  return is_named(path, "*.@(tif|tiff|webp|gif|ppm|pgm|pbm|pnm|heic|heif|avif|jp2|jxl|tga|exr|dcm|dng)");
}

static QfStrings *list_for(QfListing *listing, const char *path) {
  if (is_named(path, "*.@(jpg|jpeg|jpe|jfif|png|bmp)")) return &listing->pictures;
  return is_named(path, "*.np[yz]") ? &listing->arrays : &listing->others;
}

static QfStatus list_folder(QfListing *listing, const char *folder, int depth);

static QfStatus list_entry(QfListing *listing, const char *folder, const char *name, int depth) {
  if (name[0] == '.') return QF_OK;  // Also the "._" twins that macOS leaves beside files.
  const char *path = qf_arena_format(&listing->arena, "%s%s%s", folder, strrchr(folder, 0)[-1] == '/' ? "" : "/", name);
  QfStrings *list = list_for(listing, name);
  struct stat info;
  if (stat(path, &info) != 0) return list == &listing->others ? QF_OK : qf_errno_error("%s", path);
  if (S_ISREG(info.st_mode)) QF_PUSH(&listing->arena, list, path);
  return S_ISDIR(info.st_mode) ? list_folder(listing, path, depth + 1) : QF_OK;
}

// Unlike alphasort, this does not depend on the locale.
static int compare_names(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

static QfStatus list_folder(QfListing *listing, const char *folder, int depth) {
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

QfStatus qf_list_files(const char *path, QfListing *out_listing) {
  *out_listing = (QfListing){0};
  struct stat info;
  if (stat(path, &info) == 0 && S_ISDIR(info.st_mode)) return list_folder(out_listing, path, 0);
  QfStrings *list =
      list_for(out_listing, path) == &out_listing->pictures ? &out_listing->pictures : &out_listing->arrays;
  QF_PUSH(&out_listing->arena, list, path);
  return QF_OK;
}
