// The files behind a path, sorted by what they seem to hold.
#ifndef QF_SAMPLES_FOLDER_H
#define QF_SAMPLES_FOLDER_H

#include "support/map.h"
#include "support/options.h"

// Each list is in the byte order of the paths. Hidden files are in none.
typedef struct {
  QfArena arena;
  QfStrings arrays, pictures, others;
  QfMap visited_folders;
} QfListing;

// Lists a folder with its subfolders. Any other path is one file: a picture by its name, or else arrays. The caller
// frees the arena, also after an error.
QfStatus qf_list_files(const char *path, QfListing *out_listing);

// With its dot; "" if there is none.
const char *qf_extension(const char *path);
// A listed file's path below `folder`; all of it if it is `folder` itself.
const char *qf_path_within(const char *folder, const char *path);
// Whether the name is one that people give to a file of right answers: "labels.npy", "test_targets.npz", "y.npy".
bool qf_is_named_as_labels(const char *path);
// Whether the extension is that of a picture in a format that we cannot read.
bool qf_is_foreign_picture(const char *path);

#endif
