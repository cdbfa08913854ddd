// Samples from .npz and .npy files.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "samples/fit.h"
#include "samples/npy.h"
#include "samples/sources.h"
#include "samples/zip.h"

// Arrays that go together: those of one file, or the .npy files of a folder that are named after the inputs.
typedef struct {
  QfArena arena;
  const char *name;
  QF_VEC(QfMappedFile *) files;
  QF_VEC(QfFoundArray) found;
  QF_VEC(QfNpy) arrays;
  QfSignatureFit *fits;

  // The signature being read, with a reader for each input: two inputs may read one array in different ways.
  size_t signature, row;
  QF_VEC(QfNpy) readers;
} Set;

typedef struct {
  void *data;
  size_t capacity;
} Buffer;

typedef struct {
  QfSampleSource base;
  QfArena arena;
  const QfModelInputs *model;
  QfStrings files;
  size_t files_per_set;

  bool is_open;
  size_t first_file;  // Of the set.
  Set set;

  QfSample sample;
  QfText sample_name;
  Buffer raw, views;
  Buffer *converted;
  size_t converted_count;
} Source;

static void *reserve(Buffer *buffer, size_t count, size_t size) {
  if (count * size >= buffer->capacity) {
    buffer->capacity = count * size + 1;
    buffer->data = qf_realloc(buffer->data, buffer->capacity, 1);
  }
  return buffer->data;
}

static bool is_npy_name(const char *name) {
  size_t length = strlen(name);
  return length >= 4 && strcasecmp(name + length - 4, ".npy") == 0;
}

static void add_array(Set *set, QfMember member) {
  size_t length = strlen(member.name) - (is_npy_name(member.name) ? 4 : 0);
  QfFoundArray found = {.name = qf_arena_copy(&set->arena, member.name, length)};
  QfNpy npy;
  QfStatus status = qf_npy_open(member, &npy);
  if (status) found.fault = qf_arena_format(&set->arena, "%s", status->message);
  qf_status_free(status);
  found.dims = npy.dims;
  QF_PUSH(&set->arena, &set->found, found);
  QF_PUSH(&set->arena, &set->arrays, npy);
}

static QfStatus add_file(Set *set, const char *path, const char *array_name) {
  QfMappedFile *file = QF_NEW(&set->arena, QfMappedFile, 1);
  QF_TRY(qf_mapped_file_open(path, file));
  QF_PUSH(&set->arena, &set->files, file);
  if (qf_is_npy(file->bytes)) {
    add_array(set, qf_member_of_file(file, array_name));
    return QF_OK;
  }
  if (!file->bytes.size) return qf_error("%s: the file is empty", path);
  if (!qf_is_zip(file->bytes)) {
    return qf_error("%s: not a NumPy file; samples are an .npz, an .npy, or a folder of those or of pictures", path);
  }
  QfMembers members;
  QF_TRY(qf_status_within(qf_members_of_zip(&set->arena, file, &members), "%s", path));
  QF_EACH (member, &members) add_array(set, *member);
  return QF_OK;
}

static void close_readers(Set *set) {
  QF_EACH (reader, &set->readers) qf_npy_close(reader);
  set->readers.count = 0;
  set->row = 0;
}

static void close_set(Source *source) {
  Set *set = &source->set;
  close_readers(set);
  QF_EACH (file, &set->files) qf_mapped_file_close(*file);
  qf_arena_free(&set->arena);
  *set = (Set){0};
  source->is_open = false;
}

static QfStatus open_set(Source *source) {
  Set *set = &source->set;
  bool named_files = source->files_per_set > 1;
  set->name = named_files ? source->base.name : source->files.items[source->first_file];
  for (size_t i = 0; i < source->files_per_set; i++) {
    const char *path = source->files.items[source->first_file + i];
    const char *within_folder = named_files ? path + strlen(source->base.name) : "arr_0";
    QF_TRY(add_file(set, path, within_folder + strspn(within_folder, "/")));
  }
  QfStatus status = qf_fit_arrays(&set->arena, source->model, set->found.items, set->found.count, &set->fits);
  source->is_open = !status;
  return qf_status_within(status, "%s", set->name);
}

static QfStatus read_input(Source *source, size_t index, QfArray *views) {
  Set *set = &source->set;
  const QfSignatureSpec *signature = &source->model->signatures[set->signature];
  const QfInputSpec *input = &signature->inputs[index];
  const QfInputFit *fit = &set->fits[set->signature].inputs[index];
  QfNpy *reader = &set->readers.items[index];

  size_t step_elements = qf_dims_count(&fit->dims), elements = step_elements * fit->steps;
  size_t element_size = qf_dtype(input->type)->size;
  uint8_t *data = reserve(&source->converted[index], elements, element_size);
  bool as_it_is = reader->type == input->type && input->type != QF_DTYPE_BOOL;
  void *raw = as_it_is ? data : reserve(&source->raw, elements, qf_dtype(reader->type)->size);
  QF_TRY(qf_npy_read_row(reader, !fit->stacked, set->row, raw));
  double misfit;
  if (!as_it_is && !qf_dtype_convert(reader->type, raw, input->type, data, elements, &misfit)) {
    return qf_error("it holds %.15g, but the model takes %s", misfit, qf_dtype(input->type)->name);
  }
  // An input without a time axis is the same at every step.
  size_t stride = fit->is_sequence ? step_elements * element_size : 0;
  for (size_t step = 0; step < source->sample.steps; step++) {
    views[step * signature->input_count + index] = (QfArray){input->type, fit->dims, data + step * stride};
  }
  return QF_OK;
}

static QfStatus read_sample(Source *source) {
  Set *set = &source->set;
  const QfSignatureSpec *signature = &source->model->signatures[set->signature];
  const QfSignatureFit *fit = &set->fits[set->signature];
  QfText *name = &source->sample_name;
  qf_text_free(name);
  qf_text_add(name, "%s, sample %zu", set->name, set->row);
  if (source->model->signature_count > 1) qf_text_add(name, " of '%s'", signature->name);

  QfArray *views = reserve(&source->views, fit->steps * signature->input_count, sizeof(QfArray));
  source->sample = (QfSample){set->signature, qf_text_string(name), fit->is_sequence, fit->steps, views};
  for (size_t i = 0; i < signature->input_count; i++) {
    size_t array = fit->inputs[i].array;
    if (set->readers.count == i) QF_PUSH(&set->arena, &set->readers, set->arrays.items[array]);
    QF_TRY(qf_status_within(read_input(source, i, views), "%s: array '%s'", source->sample.name,
                            set->found.items[array].name));
  }
  set->row++;
  return QF_OK;
}

static QfStatus next_sample(QfSampleSource *base, size_t skip, const QfSample **out_sample) {
  Source *source = (Source *)base;
  Set *set = &source->set;
  *out_sample = NULL;
  while (source->first_file < source->files.count) {
    if (!source->is_open) QF_TRY(open_set(source));
    for (; set->signature < source->model->signature_count; set->signature++) {
      size_t left = set->fits[set->signature].count - set->row;
      if (skip < left) {
        set->row += skip;
        QF_TRY(read_sample(source));
        *out_sample = &source->sample;
        return QF_OK;
      }
      skip -= left;
      close_readers(set);
    }
    // A lone file stays mapped, since a pipe cannot be opened again.
    if (source->files.count == source->files_per_set) break;
    close_set(source);
    source->first_file += source->files_per_set;
  }
  return QF_OK;
}

static QfStatus rewind_source(QfSampleSource *base) {
  Source *source = (Source *)base;
  if (source->first_file || !source->is_open) close_set(source);
  close_readers(&source->set);
  source->first_file = source->set.signature = 0;
  return QF_OK;
}

static void close_source(QfSampleSource *base) {
  Source *source = (Source *)base;
  close_set(source);
  for (size_t i = 0; i < source->converted_count; i++) free(source->converted[i].data);
  free(source->raw.data);
  free(source->views.data);
  qf_text_free(&source->sample_name);
  qf_arena_free(&source->arena);
  free(source);
}

// Checks every file, so that a bad one is found before any work is done, and counts the samples.
static QfStatus survey(Source *source) {
  const QfModelInputs *model = source->model;
  bool *fed = QF_NEW(&source->arena, bool, model->signature_count);
  for (size_t end = source->files.count; end > 0; end -= source->files_per_set) {
    close_set(source);
    source->first_file = end - source->files_per_set;
    QF_TRY(open_set(source));
    for (size_t s = 0; s < model->signature_count; s++) {
      source->base.count += source->set.fits[s].count;
      fed[s] |= source->set.fits[s].count > 0;
    }
  }
  if (!source->base.count) return qf_error("%s: there are no samples", source->base.name);
  QfText unfed = {0};
  for (size_t s = 0; s < model->signature_count; s++) {
    if (!fed[s]) qf_text_add(&unfed, "%s'%s'", unfed.size ? ", " : "", model->signatures[s].name);
  }
  if (unfed.size) {
    source->base.notice = qf_arena_format(&source->arena, "%s has no samples for the signature %s; name arrays %s",
                                          source->base.name, unfed.data, "SIGNATURE/INPUT");
  }
  qf_text_free(&unfed);
  return QF_OK;
}

QfStatus qf_array_source_open(const char *name, const QfStrings *files, const QfModelInputs *model,
                              QfSampleSource **out_source) {
  Source *source = qf_alloc(1, sizeof *source);
  QfArena *arena = &source->arena;
  source->base = (QfSampleSource){
      .next = next_sample, .rewind = rewind_source, .close = close_source, .name = qf_arena_format(arena, "%s", name)};
  source->model = model;
  for (size_t s = 0; s < model->signature_count; s++) source->converted_count += model->signatures[s].input_count;
  source->converted = QF_NEW(arena, Buffer, source->converted_count);
  // An .npy file holds one array, so a model with more inputs needs several at once.
  bool one_set = source->converted_count > 1;
  QF_EACH (file, files) {
    QF_PUSH(arena, &source->files, qf_arena_format(arena, "%s", *file));
    one_set &= is_npy_name(*file);
  }
  source->files_per_set = one_set ? files->count : 1;

  QfStatus status = survey(source);
  if (status) close_source(&source->base);
  *out_source = status ? NULL : &source->base;
  return status;
}
