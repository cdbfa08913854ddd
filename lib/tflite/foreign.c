// Recognizes the files that people mistake for a .tflite model.
#include "tflite/foreign.h"

#include <string.h>

enum { SEARCHED_BYTES = 4096 };

typedef struct {
  size_t at;
  const char *magic;
  const char *hint;  // Must also occur near the start, unless it is NULL.
  const char *what;
} Format;

#define CONVERT "; convert it to .tflite first"

// The first row that matches wins.
static const Format formats[] = {
    {0, "version https://git-lfs", NULL, "a Git LFS pointer; run `git lfs pull` to get the file itself"},
    {0, "LITERTLM", NULL, "a .litertlm bundle, which holds models but is not one"},
    {0, "\x89HDF", NULL, "a Keras (HDF5) model" CONVERT},
    {0, "PK\3\4", "keras_version", "a Keras model" CONVERT},
    {0, "PK\3\4", "config.json", "a Keras model" CONVERT},
    {0, "PK\3\4", "data.pkl", "a PyTorch checkpoint" CONVERT},
    {0, "PK\3\4", ".npy", "a NumPy archive, such as samples"},
    {0, "PK\3\4", NULL, "a zip archive, such as a Keras model or a .task bundle; unpack or convert it first"},
    {0, "\x93NUMPY", NULL, "a NumPy array"},
    {0, "\x1f\x8b", NULL, "a gzip file; unpack it first"},
    {0, "GGUF", NULL, "a GGUF model" CONVERT},
    {0, "ML\xefR", NULL, "MLIR bytecode; `quantfold export` makes a model of it"},
    {8, "{\"", "data_offsets", "a safetensors file" CONVERT},
    {0, "\x08\x01\x12", "serve", "a TensorFlow SavedModel" CONVERT},
    {0, "\n", "\022\013Placeholder", "a frozen TensorFlow graph" CONVERT},
    {0, "\x08", NULL, "an ONNX model" CONVERT},  // A protocol buffer that starts with its version.
    {0, "<", "html", "a web page; the download may have failed"},
    {0, "", "func.func", "MLIR text; `quantfold export` makes a model of it"},
};

static bool has_at(QfBytes bytes, size_t at, const char *magic) {
  return bytes.size >= at + strlen(magic) && memcmp(bytes.data + at, magic, strlen(magic)) == 0;
}

static bool mentions(QfBytes bytes, const char *hint) {
  return memmem(bytes.data, QF_MIN(bytes.size, SEARCHED_BYTES), hint, strlen(hint)) != NULL;
}

QfStatus qf_check_tflite_identity(QfBytes bytes) {
  if (bytes.size == 0) return qf_error("the file is empty");
  if (has_at(bytes, 4, "TFL3")) return QF_OK;
  for (const Format *format = formats; format < formats + QF_COUNT(formats); format++) {
    if (has_at(bytes, format->at, format->magic) && (!format->hint || mentions(bytes, format->hint))) {
      return qf_error("not a .tflite model: it looks like %s", format->what);
    }
  }
  if (bytes.size < 8)
    return qf_error("the file is truncated, or not a .tflite model: it has only %zu bytes", bytes.size);
  return qf_error("not a .tflite model: bytes 4 to 7 are not \"TFL3\"");
}
