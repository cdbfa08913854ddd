// Streams of samples for a model, from files or from any other source.
#ifndef QF_SAMPLES_SAMPLES_H
#define QF_SAMPLES_SAMPLES_H

#include "samples/array.h"
#include "support/options.h"
#include "support/status.h"

// One input of the model. For a quantized input, ask for float32 and quantize what comes.
typedef struct {
  const char *name;  // As in the signature; the tensor's name if there is none. NULL takes a file's only array.
  QfDtype type;
  QfDims dims;
} QfInputSpec;

typedef struct {
  const char *name;  // "" if the model has no signature.
  const QfInputSpec *inputs;
  size_t input_count;
  bool stateful;  // Its samples may be sequences: they may have a time axis ahead of each input's shape.
} QfSignatureSpec;

// What a model takes. It must outlive every source that is opened for it.
typedef struct {
  const QfSignatureSpec *signatures;
  size_t signature_count;
} QfModelInputs;

static inline bool qf_has_one_input(const QfModelInputs *model) {
  return model->signature_count == 1 && model->signatures[0].input_count == 1;
}

// One run of one signature, or one sequence of runs. It belongs to its source, and is valid until the next call.
typedef struct {
  size_t signature;
  const char *name;  // For messages: "calib.npz, sample 17".
  bool is_sequence;  // The data had a time axis.
  size_t steps;      // 1, or the length of that axis.
  // Step t of input i is inputs[t * input_count + i], with the spec's type and rank and no dynamic size.
  const QfArray *inputs;
} QfSample;

typedef struct {
  const char *name;  // Its path within the folder.
  size_t count;      // Of its samples.
} QfSampleFile;

// A source puts this struct first in its own.
typedef struct QfSampleSource QfSampleSource;
struct QfSampleSource {
  // Passes over `skip` samples, as cheaply as it can, and gives the one after them; NULL at the end.
  // Shard I of N skips I the first time and N - 1 from then on.
  QfStatus (*next)(QfSampleSource *source, size_t skip, const QfSample **out_sample);
  QfStatus (*rewind)(QfSampleSource *source);
  void (*close)(QfSampleSource *source);  // Frees the source.
  const char *name;                       // For messages: the path.
  size_t count;                           // Of all samples; 0 if that is not known beforehand.
  QfArena arena;                          // Holds the lists below; `close` frees it.
  QfStrings warnings;
  QfStrings passed_over;       // What is there and was not taken for samples: "array 'y'", "3 .txt files".
  QfStrings flags;             // Those that shaped the samples, as they took effect: "--resize crop".
  QF_VEC(QfSampleFile) files;  // In the samples' order, if each sample comes from one file.
};

// For sources. The first says whether `what` is new to the list, and the second puts the source's name first.
bool qf_samples_pass_over(QfSampleSource *source, const char *what);
QF_PRINTF(2) void qf_samples_warn(QfSampleSource *source, const char *format, ...);

typedef enum { QF_RESIZE_STRETCH, QF_RESIZE_CROP, QF_RESIZE_NONE } QfResize;

// How pictures become numbers: (pixel - mean) * scale, after resizing. `{0}` holds the defaults.
typedef struct {
  QfResize resize;
  const char *mean;   // One number, or one for each channel with commas between.
  const char *scale;  // Likewise; a fraction such as 1/255 is a number too.
  // Not flags: what the model's metadata says, for all channels or for each. It serves where neither flag is given.
  size_t stated_channels;
  const double *stated_means, *stated_deviations;
} QfImageOptions;

// For QF_OPTION_GROUP_OF.
extern const QfOption qf_image_options[];

// Opens an .npz, an .npy, a folder of those, or a folder of pictures. Names and shapes are checked here,
// and there is at least one sample. A signature for which the data has no array gets no samples.
// `images` may be NULL. The caller closes the source.
QfStatus qf_samples_open(const char *path, const QfModelInputs *model, const QfImageOptions *images,
                         QfSampleSource **out_source);

// Whether `folder` is one, and `path` leads to one of the sample files in it.
bool qf_samples_include(const char *folder, const char *path);

// A hash of the values, whatever file they came from.
uint64_t qf_sample_hash(const QfSample *sample, const QfModelInputs *model);

#endif
