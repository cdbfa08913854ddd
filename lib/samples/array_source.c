// Samples from .npz and .npy files.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "samples/fit.h"
#include "samples/folder.h"
#include "samples/npy.h"
#include "samples/sources.h"
#include "samples/zip.h"

enum { MAX_LABEL_FILES = 4 };

// Arrays that go together: those of one file, or the .npy files of a folder that are named after the inputs.
typedef struct {
  QfArena arena;
  const char *name;
  QF_VEC(QfMappedFile *) files;
  QF_VEC(QfFoundArray) found;
  QF_VEC(QfNpy) arrays;
  QfSignatureFits fits;

  // The fit being read, with a reader for each input: two inputs may read one array in different ways.
  size_t fit, row;
  QF_VEC(QfNpy) readers;
} Set;

typedef struct {
  void *data;
  size_t capacity;
} Buffer;

typedef struct {
  QfSampleSource base;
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

static bool is_npy_name(const char *name) { return strcasecmp(qf_extension(name), ".npy") == 0; }

// Gives the number of bytes after the array. An array that cannot be read has none.
static uint64_t add_array(Set *set, QfMember member) {
  size_t length = strlen(member.name) - (is_npy_name(member.name) ? 4 : 0);
  QfFoundArray found = {.name = qf_arena_copy(&set->arena, member.name, length)};
  QfNpy npy;
  QfStatus status = qf_npy_open(member, &npy);
  if (status) found.fault = qf_arena_format(&set->arena, "%s", status->message);
  qf_status_free(status);
  found.dims = npy.dims;
  QF_PUSH(&set->arena, &set->found, found);
  QF_PUSH(&set->arena, &set->arrays, npy);
  return found.fault ? 0 : member.size - qf_npy_end(&npy);
}

// numpy.save appends to a file that is open. Without a name, the arrays get those that numpy.savez would give them.
static QfStatus add_npy_file(Set *set, const QfMappedFile *file, const char *name) {
  QfMember member = qf_member_of_file(file, name);
  for (size_t count = 0; member.size; count++) {
    if (!qf_is_npy(member.stored))
      return qf_error("it has %zu bytes after the array's end; were rows added, and the header left as it was?",
                      member.stored.size);
    if (count == QF_MAX_ARRAYS) return qf_error("it has more than %d arrays; stack them into one", QF_MAX_ARRAYS);
    if (!name) member.name = qf_arena_format(&set->arena, "arr_%zu", count);
    uint64_t rest = add_array(set, member);
    const char *fault = set->found.items[set->found.count - 1].fault;
    if (count && fault) return qf_error("its array number %zu: %s", count + 1, fault);
    member.stored = (QfBytes){member.stored.data + member.size - rest, rest};
    member.size = rest;
  }
  return QF_OK;
}

static QfStatus add_arrays(Set *set, const QfMappedFile *file, const char *array_name) {
  if (qf_is_npy(file->bytes)) return add_npy_file(set, file, array_name);
  if (!file->bytes.size) return qf_error("the file is empty");
  if (!qf_is_zip(file->bytes))
    return qf_error("not a NumPy file; samples are an .npz, an .npy, or a folder of those or of pictures");
  QfMembers members;
  QF_TRY(qf_members_of_zip(&set->arena, file, &members));
  QF_EACH (member, &members) {
    if (add_array(set, *member))
      return qf_error("'%s' holds several arrays, or bytes after the array's end", member->name);
  }
  return QF_OK;
}

static QfStatus add_file(Set *set, const char *path, const char *array_name) {
  QfMappedFile *file = QF_NEW(&set->arena, QfMappedFile, 1);
  QF_TRY(qf_mapped_file_open(path, file));
  QF_PUSH(&set->arena, &set->files, file);
  return qf_status_within(add_arrays(set, file, array_name), "%s", path);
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
    QF_TRY(add_file(set, path, named_files ? qf_path_within(source->base.name, path) : NULL));
  }
  QfStatus status = qf_fit_arrays(&set->arena, source->model, set->found.items, set->found.count, &set->fits);
  source->is_open = !status;
  return qf_status_within(status, "%s", set->name);
}

static QfStatus read_input(Source *source, size_t index, QfArray *views) {
  Set *set = &source->set;
  const QfSignatureSpec *signature = &source->model->signatures[source->sample.signature];
  const QfInputSpec *input = &signature->inputs[index];
  const QfInputFit *fit = &set->fits.items[set->fit].inputs[index];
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
  const QfSignatureFit *fit = &set->fits.items[set->fit];
  const QfSignatureSpec *signature = &source->model->signatures[fit->signature];
  QfText *name = &source->sample_name;
  qf_text_free(name);
  qf_text_add(name, "%s, sample %zu", set->name, set->row);
  if (source->model->signature_count > 1)
    qf_text_add(name, " of '%s'", signature->name);
  else if (set->fits.count > 1)
    qf_text_add(name, " of '%s'", set->found.items[fit->inputs->array].name);

  QfArray *views = reserve(&source->views, fit->steps * signature->input_count, sizeof(QfArray));
  source->sample = (QfSample){fit->signature, qf_text_string(name), fit->is_sequence, fit->steps, views};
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
    for (; set->fit < set->fits.count; set->fit++) {
      size_t left = set->fits.items[set->fit].count - set->row;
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
  source->first_file = source->set.fit = 0;
  return QF_OK;
}

static void close_source(QfSampleSource *base) {
  Source *source = (Source *)base;
  close_set(source);
  for (size_t i = 0; i < source->converted_count; i++) free(source->converted[i].data);
  free(source->raw.data);
  free(source->views.data);
  qf_text_free(&source->sample_name);
  qf_arena_free(&source->base.arena);
  free(source);
}

static void pass_over_unused(Source *source) {
  Set *set = &source->set;
  bool *is_used = QF_NEW(&set->arena, bool, set->found.count);
  QF_EACH (fit, &set->fits) {
    for (size_t i = 0; i < source->model->signatures[fit->signature].input_count; i++)
      is_used[fit->inputs[i].array] = true;
  }
  const QfFoundArray *taken =
      qf_has_one_input(source->model) ? &set->found.items[set->fits.items[0].inputs->array] : NULL;
  QF_EACH (array, &set->found) {
    if (is_used[array - set->found.items]) continue;
    const char *what = qf_arena_format(&set->arena, "array '%s'", array->name);
    if (qf_samples_pass_over(&source->base, what) && taken && qf_looks_alike(array, taken))
      qf_samples_warn(&source->base, "passed over the %s; to use it, stack it with '%s'", what, taken->name);
  }
}

// Of the set that is open.
static void count_samples(Source *source, bool *is_fed) {
  QfSampleFile file = {qf_path_within(source->base.name, source->files.items[source->first_file]), 0};
  QF_EACH (fit, &source->set.fits) {
    file.count += fit->count;
    is_fed[fit->signature] = true;
  }
  source->base.count += file.count;
  if (source->files_per_set == 1) QF_PUSH(&source->base.arena, &source->base.files, file);
  pass_over_unused(source);
}

// The files of a folder that do not fit the model, and may be labels: a list or a table with a row for each sample.
typedef struct {
  size_t files[MAX_LABEL_FILES], count;
  int64_t rows;
  QfStatus first_error;
} Misfits;

static bool may_be_labels(const Source *source, const Misfits *misfits) {
  const QfFoundArray *array = source->set.found.items;
  if (source->files_per_set == source->files.count || source->set.found.count != 1 || misfits->count == MAX_LABEL_FILES)
    return false;
  return !array->fault && array->dims.rank >= 1 && array->dims.rank <= 2 && array->dims.sizes[0] > 1 &&
         (!misfits->count || array->dims.sizes[0] == misfits->rows);
}

static QfStatus survey_files(Source *source, bool *is_fed, Misfits *misfits) {
  for (size_t first = 0; first < source->files.count; first += source->files_per_set) {
    close_set(source);
    source->first_file = first;
    QfStatus status = open_set(source);
    if (!status) {
      count_samples(source, is_fed);
      continue;
    }
    if (!may_be_labels(source, misfits)) return status;
    misfits->files[misfits->count++] = first;
    misfits->rows = source->set.found.items[0].dims.sizes[0];
    misfits->first_error = qf_status_first(misfits->first_error, status);
  }
  return rewind_source(&source->base);
}

static void drop_labels(Source *source, const Misfits *misfits) {
  QfStrings *files = &source->files;
  for (size_t i = misfits->count; i-- > 0;) {
    size_t at = misfits->files[i];
    const char *what =
        qf_arena_format(&source->base.arena, "'%s'", qf_path_within(source->base.name, files->items[at]));
    qf_samples_pass_over(&source->base, what);
    qf_samples_warn(&source->base, "passed over %s, which does not fit the model and seems to hold labels", what);
    for (files->count--; at < files->count; at++) files->items[at] = files->items[at + 1];
  }
}

static void warn_of_unfed(Source *source, const bool *is_fed) {
  const QfModelInputs *model = source->model;
  QfText unfed = {0};
  for (size_t s = 0; s < model->signature_count; s++) {
    if (!is_fed[s]) qf_text_add(&unfed, "%s'%s'", unfed.size ? ", " : "", model->signatures[s].name);
  }
  if (unfed.size)
    qf_samples_warn(&source->base, "it has no samples for the signature %s; name arrays SIGNATURE/INPUT", unfed.data);
  qf_text_free(&unfed);
}

// Checks every file, so that a bad one is found before any work is done, and counts the samples.
static QfStatus survey(Source *source) {
  bool *is_fed = QF_NEW(&source->base.arena, bool, source->model->signature_count);
  Misfits misfits = {0};
  QfStatus status = survey_files(source, is_fed, &misfits);
  if (!status && (size_t)misfits.rows == source->base.count) {
    drop_labels(source, &misfits);
    qf_status_free(misfits.first_error);
  } else {
    QF_TRY(qf_status_first(misfits.first_error, status));
  }
  if (!source->base.count) return qf_error("%s: there are no samples", source->base.name);
  warn_of_unfed(source, is_fed);
  return QF_OK;
}

QfStatus qf_array_source_open(const char *name, const QfStrings *files, const QfModelInputs *model,
                              QfSampleSource **out_source) {
  Source *source = qf_alloc(1, sizeof *source);
  source->base = (QfSampleSource){.next = next_sample, .rewind = rewind_source, .close = close_source};
  QfArena *arena = &source->base.arena;
  source->base.name = qf_arena_format(arena, "%s", name);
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
