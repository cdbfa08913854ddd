// Runs a quantized model beside its float original on a few samples, so that no broken model goes unnoticed.
#include "score/spot_check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "execute/program_state.h"

enum { SMALL_MODEL_BYTES = 2000000, SMALL_MODEL_SAMPLES = 16, SAMPLES = 4, DECODE_STRIDE = 16 };

// So few samples are not worth a second copy of two large models.
enum { LARGE_MODEL_BYTES = 200000000 };

typedef struct {
  double signal, noise;
} Power;

typedef struct {
  const QfInterface *interface;
  size_t widest;  // The most outputs that an entry has.
  Power *powers;  // By sample, entry and output, so that they are added in a fixed order.
  bool *visited;
} Check;

// The caller frees them.
static float *real_values(const QfRun *run, size_t output) {
  float *values = qf_alloc(qf_dims_count(&run->outputs[output].dims) + 1, sizeof *values);
  qf_port_decode(&run->entry->outputs[output], &run->outputs[output], values);
  return values;
}

static void add_output(const QfRun *original, const QfRun *quantized, size_t output, Power *power) {
  size_t count = qf_dims_count(&original->outputs[output].dims);
  if (output >= quantized->entry->output_count || qf_dims_count(&quantized->outputs[output].dims) != count) {
    // The size of such an output, a list of detections for one, depends on the values.
    power->noise = INFINITY;
    return;
  }
  float *want = real_values(original, output), *got = real_values(quantized, output);
  for (size_t i = 0; i < count; i++) {
    if (!isfinite(want[i])) continue;
    double error = (double)want[i] - got[i];
    power->signal += (double)want[i] * want[i];
    power->noise += isfinite(error) ? error * error : INFINITY;
  }
  free(want);
  free(got);
}

static Power *powers_of(const Check *check, size_t sample, size_t entry) {
  return check->powers + (sample * check->interface->entry_count + entry) * check->widest;
}

static QfStatus visit(void *context, const QfSampleVisit *visit) {
  Check *check = context;
  check->visited[visit->number] = true;
  for (;;) {
    const QfRun *original, *quantized;
    QF_TRY(qf_session_next(visit->sessions[0], NULL, &original));
    QF_TRY(qf_session_next(visit->sessions[1], NULL, &quantized));
    if (!original || !quantized) return QF_OK;
    Power *powers = powers_of(check, visit->number, (size_t)(original->entry - check->interface->entries));
    for (size_t i = 0; i < original->entry->output_count; i++) add_output(original, quantized, i, &powers[i]);
  }
}

static QfSpotCheck worst_output(const Check *check, size_t samples) {
  QfSpotCheck result = {.sqnr = INFINITY, .output = ""};
  for (size_t sample = 0; sample < samples; sample++) result.samples += check->visited[sample];
  for (size_t e = 0; e < check->interface->entry_count; e++) {
    const QfEntry *entry = &check->interface->entries[e];
    for (size_t i = 0; i < entry->output_count; i++) {
      Power total = {0};
      for (size_t sample = 0; sample < samples; sample++) {
        total.signal += powers_of(check, sample, e)[i].signal;
        total.noise += powers_of(check, sample, e)[i].noise;
      }
      double sqnr = total.noise > 0 ? 10 * log10(total.signal / total.noise) : INFINITY;
      if (sqnr < result.sqnr || !*result.output)
        result = (QfSpotCheck){result.samples, fmin(sqnr, result.sqnr), entry->outputs[i].name};
    }
  }
  return result;
}

QfStatus qf_spot_check(QfRunner *runner, const QfProgram *original, const QfProgram *quantized,
                       QfSpotCheck *out_check) {
  Check check = {.interface = &original->interface};
  size_t entries = check.interface->entry_count, available = qf_runner_sample_count(runner);
  size_t samples = original->footprint < SMALL_MODEL_BYTES ? SMALL_MODEL_SAMPLES : SAMPLES;
  // Each signature gets its share, however few of the samples are its own.
  size_t signatures = qf_runner_inputs(runner)->signature_count;
  size_t per_signature = QF_MAX(samples / signatures, 2);
  samples = per_signature * signatures;
  if (available) samples = QF_MIN(samples, available);
  for (size_t i = 0; i < entries; i++) check.widest = QF_MAX(check.widest, check.interface->entries[i].output_count);
  check.powers = qf_alloc(samples * entries * check.widest + 1, sizeof(Power));
  check.visited = qf_alloc(samples, sizeof(bool));
  QfStatus status = qf_runner_for_each(runner, &(QfSampleLoop){
                                                   .label = "checking",
                                                   .programs = (const QfProgram *[]){original, quantized},
                                                   .program_count = 2,
                                                   .wanted = samples,
                                                   .per_signature = per_signature,
                                                   .stride = signatures > 1 ? 1 : available / samples,
                                                   .visit = visit,
                                                   .context = &check,
                                                   .decode_stride = DECODE_STRIDE,
                                                   .max_lanes = original->footprint > LARGE_MODEL_BYTES ? 1 : 0,
                                               });
  *out_check = worst_output(&check, samples);
  free(check.powers);
  free(check.visited);
  return status;
}
