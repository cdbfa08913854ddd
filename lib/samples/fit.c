// Decides which array feeds which input of a model, and what its axes mean.
#include "samples/fit.h"

#include <string.h>

enum { MAX_LISTED = 12, MAX_EMPTY_RUNS = 1 << 16, MAX_SAMPLE_ELEMENTS = 1 << 28 };
#define NOT_FOUND SIZE_MAX

// The ways to read an array's axes. The first that fits is taken.
typedef struct {
  bool stacked, is_sequence, lacks_batch;
} Reading;

static const Reading readings[] = {
    {.stacked = true},
    {.stacked = true, .lacks_batch = true},
    {.stacked = false},
    {.lacks_batch = true},
    {.stacked = true, .is_sequence = true},
    {.stacked = true, .is_sequence = true, .lacks_batch = true},
};

static bool try_reading(Reading reading, const QfDims *found, const QfDims *wanted, QfInputFit *fit) {
  int leading = reading.stacked + reading.is_sequence;
  if (found->rank < leading || found->rank - leading + reading.lacks_batch != wanted->rank) return false;
  fit->dims.rank = wanted->rank;
  for (int axis = 0; axis < wanted->rank; axis++) {
    int64_t size = axis < reading.lacks_batch ? 1 : found->sizes[leading + axis - reading.lacks_batch];
    if (wanted->sizes[axis] >= 0 && wanted->sizes[axis] != size) return false;
    fit->dims.sizes[axis] = size;
  }
  fit->stacked = reading.stacked;
  fit->count = reading.stacked ? (size_t)found->sizes[0] : 1;
  fit->is_sequence = reading.is_sequence;
  fit->steps = reading.is_sequence ? (size_t)found->sizes[1] : 1;
  return true;
}

static bool fits(const QfDims *found, const QfDims *wanted, bool stateful, QfInputFit *out_fit) {
  for (size_t i = 0; i < QF_COUNT(readings); i++) {
    if ((stateful || !readings[i].is_sequence) && try_reading(readings[i], found, wanted, out_fit)) return true;
  }
  return false;
}

// Moves the first of the last three axes to the end, `turns` times.
static QfDims rotate_image_axes(QfDims dims, int turns) {
  for (int64_t *last = dims.sizes + dims.rank - 3; turns > 0; turns--) {
    int64_t first = last[0];
    last[0] = last[1], last[1] = last[2], last[2] = first;
  }
  return dims;
}

static const char *shape_hint(const QfDims *found, const QfDims *wanted, bool stateful) {
  QfInputFit fit;
  if (found->rank >= 3 && wanted->rank >= 3) {
    QfDims channels_last = rotate_image_axes(*found, 1), channels_first = rotate_image_axes(*found, 2);
    if (fits(&channels_last, wanted, stateful, &fit)) return "; it looks like NCHW, so transpose it to NHWC";
    if (fits(&channels_first, wanted, stateful, &fit)) return "; it looks like NHWC, so transpose it to NCHW";
  }
  if (found->rank < QF_DIMS_MAX) {
    QfDims with_channel = *found;
    with_channel.sizes[with_channel.rank++] = 1;
    if (fits(&with_channel, wanted, stateful, &fit)) return "; add a last axis of size 1";
  }
  if (fits(found, wanted, true, &fit)) return "; only a model with state takes an extra time axis";
  return " (the array's first axis counts samples)";
}

static const char *name_of(const QfInputSpec *input) { return input->name ? input->name : "arr_0"; }

static QfStatus error_from(QfText *text) {
  QfStatus status = qf_error("%s", qf_text_string(text));
  qf_text_free(text);
  return status;
}

static QfStatus fit_input(const QfFoundArray *array, const QfInputSpec *input, bool stateful, QfInputFit *fit) {
  if (array->fault) return qf_error("array '%s': %s", array->name, array->fault);
  if (!fits(&array->dims, &input->dims, stateful, fit)) {
    QfText text = {0};
    qf_text_add(&text, "array '%s' has shape ", array->name);
    qf_text_add_shape(&text, array->dims.sizes, (size_t)array->dims.rank);
    if (array->dims.rank > 1) {
      qf_text_add(&text, ", so samples of shape ");
      qf_text_add_shape(&text, array->dims.sizes + 1, (size_t)array->dims.rank - 1);
    }
    qf_text_add(&text, ", but the model's input '%s' takes ", name_of(input));
    qf_text_add_shape(&text, input->dims.sizes, (size_t)input->dims.rank);
    qf_text_add(&text, "%s", shape_hint(&array->dims, &input->dims, stateful));
    return error_from(&text);
  }
  if (!fit->count || !fit->steps) return qf_error("array '%s' has no samples", array->name);
  size_t elements = qf_dims_count(&fit->dims);
  if (elements > MAX_SAMPLE_ELEMENTS / fit->steps) {
    return qf_error("array '%s' has samples of more than the limit of %d values", array->name, MAX_SAMPLE_ELEMENTS);
  }
  if (!elements && fit->count > MAX_EMPTY_RUNS / fit->steps) {
    return qf_error("array '%s' has more than %d samples, all of them empty", array->name, MAX_EMPTY_RUNS);
  }
  return QF_OK;
}

// `prefix` is a signature's name, or NULL.
static size_t find_array(const QfFoundArray *arrays, size_t count, const char *prefix, const char *name) {
  size_t length = prefix ? strlen(prefix) : 0;
  for (size_t i = 0; i < count; i++) {
    const char *key = arrays[i].name;
    if (prefix && (strncmp(key, prefix, length) != 0 || key[length] != '/')) continue;
    if (strcmp(key + length + (prefix != NULL), name) == 0) return i;
  }
  return NOT_FOUND;
}

void qf_text_add_model_inputs(QfText *text, const QfModelInputs *model) {
  size_t listed = 0;
  for (size_t s = 0; s < model->signature_count; s++) {
    const QfSignatureSpec *signature = &model->signatures[s];
    for (size_t i = 0; i < signature->input_count; i++) {
      const QfInputSpec *input = &signature->inputs[i];
      if (listed++ >= MAX_LISTED) continue;
      qf_text_add(text, "%s'", listed > 1 ? ", " : "");
      if (model->signature_count > 1) qf_text_add(text, "%s/", signature->name);
      qf_text_add(text, "%s' (%s ", name_of(input), qf_dtype(input->type)->name);
      qf_text_add_shape(text, input->dims.sizes, (size_t)input->dims.rank);
      qf_text_add(text, ")");
    }
  }
  if (listed > MAX_LISTED) qf_text_add(text, " and %zu more", listed - MAX_LISTED);
}

static QfStatus missing_array(const QfModelInputs *model, const char *input, const QfFoundArray *arrays, size_t count) {
  QfText text = {0};
  qf_text_add(&text, "no array for the input '%s': found %s", input, count ? "" : "no arrays");
  for (size_t i = 0; i < QF_MIN(count, MAX_LISTED); i++) {
    qf_text_add(&text, "%s'%s'", i ? ", " : "", arrays[i].name);
    if (arrays[i].fault) continue;
    qf_text_add(&text, " (");
    qf_text_add_shape(&text, arrays[i].dims.sizes, (size_t)arrays[i].dims.rank);
    qf_text_add(&text, ")");
  }
  if (count > MAX_LISTED) qf_text_add(&text, " and %zu more", count - MAX_LISTED);
  qf_text_add(&text, ", but the model takes ");
  qf_text_add_model_inputs(&text, model);
  return error_from(&text);
}

// As numpy.savez names the arrays that it gets by position.
static bool is_unnamed(const QfFoundArray *array) {
  return !strncmp(array->name, "arr_", 4) && array->name[4] && !array->name[4 + strspn(array->name + 4, "0123456789")];
}

// Sets each input's array. Gives the first input that has none, or NULL.
static const char *match_names(const QfModelInputs *model, const QfSignatureSpec *signature, const QfFoundArray *arrays,
                               size_t count, QfInputFit *inputs, bool *out_named) {
  const char *missing = NULL;
  *out_named = false;
  for (size_t i = 0; i < signature->input_count; i++) {
    if (!signature->inputs[i].name) {
      inputs[i].array = 0;
      if (count != 1 && (!count || !is_unnamed(&arrays[0]))) missing = name_of(&signature->inputs[i]);
      continue;
    }
    size_t array = find_array(arrays, count, signature->name, signature->inputs[i].name);
    *out_named |= array != NOT_FOUND;
    if (array == NOT_FOUND) array = find_array(arrays, count, NULL, signature->inputs[i].name);
    if (array == NOT_FOUND && qf_has_one_input(model)) {
      array = find_array(arrays, count, NULL, "arr_0");
    }
    if (array == NOT_FOUND && !missing) missing = signature->inputs[i].name;
    inputs[i].array = array;
  }
  return missing;
}

static QfStatus fit_signature(const QfSignatureSpec *signature, const QfFoundArray *arrays, QfSignatureFit *fit) {
  fit->count = fit->steps = 1;
  const char *timed = NULL;
  for (size_t i = 0; i < signature->input_count; i++) {
    QfInputFit *input = &fit->inputs[i];
    const char *name = arrays[input->array].name;
    QF_TRY(fit_input(&arrays[input->array], &signature->inputs[i], signature->stateful, input));
    if (i && input->count != fit->count) {
      return qf_error("array '%s' has %zu sample%s, but '%s' has %zu", name, input->count,
                      qf_plural((int64_t)input->count), arrays[fit->inputs[0].array].name, fit->count);
    }
    fit->count = input->count;
    if (!input->is_sequence) continue;
    if (timed && input->steps != fit->steps) {
      return qf_error("array '%s' has %zu time steps, but '%s' has %zu", name, input->steps, timed, fit->steps);
    }
    timed = name;
    fit->is_sequence = true;
    fit->steps = input->steps;
  }
  return QF_OK;
}

bool qf_looks_alike(const QfFoundArray *array, const QfFoundArray *taken) {
  const QfDims *a = &array->dims, *b = &taken->dims;
  if (array->fault || a->rank != b->rank || !a->rank) return false;
  // Among several, such an array has the wrong size. One alone is more likely the labels.
  if (is_unnamed(array) && strcmp(array->name, "arr_1") != 0) return true;
  return a->rank > 1 && !memcmp(a->sizes + 1, b->sizes + 1, (size_t)(a->rank - 1) * sizeof *a->sizes);
}

// Adds the arrays that were saved as the first one was, unnamed or under its name, and that the input takes as it does.
static void fit_series(QfArena *arena, const QfModelInputs *model, const QfFoundArray *arrays, size_t array_count,
                       QfSignatureFits *all) {
  const QfFoundArray *first = &arrays[all->items[0].inputs->array];
  for (const QfFoundArray *array = arrays; array < arrays + array_count; array++) {
    bool is_in_series = is_unnamed(first) ? is_unnamed(array) : !strcmp(array->name, first->name);
    if (array == first || !is_in_series || array->dims.rank != first->dims.rank) continue;
    QfSignatureFit fit = {.inputs = QF_NEW(arena, QfInputFit, 1)};
    fit.inputs->array = (size_t)(array - arrays);
    QfStatus misfit = fit_signature(model->signatures, arrays, &fit);
    if (!misfit) QF_PUSH(arena, all, fit);
    qf_status_free(misfit);
  }
}

static QfStatus check_unique(const QfSignatureSpec *signature, const QfSignatureFit *fit, const QfFoundArray *arrays,
                             size_t count) {
  for (size_t i = 0; i < signature->input_count; i++) {
    size_t at = fit->inputs[i].array;
    if (find_array(arrays + at + 1, count - at - 1, NULL, arrays[at].name) != NOT_FOUND)
      return qf_error("there are several arrays named '%s'; stack them into one", arrays[at].name);
  }
  return QF_OK;
}

QfStatus qf_fit_arrays(QfArena *arena, const QfModelInputs *model, const QfFoundArray *arrays, size_t array_count,
                       QfSignatureFits *out_fits) {
  *out_fits = (QfSignatureFits){0};
  const char *first_missing = NULL;
  bool any_fed = false;
  for (size_t s = 0; s < model->signature_count; s++) {
    const QfSignatureSpec *signature = &model->signatures[s];
    QfSignatureFit fit = {.signature = s, .inputs = QF_NEW(arena, QfInputFit, signature->input_count)};
    bool named;
    const char *missing = match_names(model, signature, arrays, array_count, fit.inputs, &named);
    if (missing && named) return missing_array(model, missing, arrays, array_count);
    if (missing) {
      if (!first_missing) first_missing = missing;
      continue;
    }
    QF_TRY(fit_signature(signature, arrays, &fit));
    if (!qf_has_one_input(model)) QF_TRY(check_unique(signature, &fit, arrays, array_count));
    QF_PUSH(arena, out_fits, fit);
    any_fed |= signature->input_count > 0;
  }
  if (any_fed && qf_has_one_input(model)) fit_series(arena, model, arrays, array_count, out_fits);
  return any_fed || !first_missing ? QF_OK : missing_array(model, first_missing, arrays, array_count);
}
