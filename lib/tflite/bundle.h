// .litertlm bundles: a header, then sections that hold models, a tokenizer and metadata.
#ifndef QF_TFLITE_BUNDLE_H
#define QF_TFLITE_BUNDLE_H

#include "support/mapped_file.h"
#include "support/output.h"
#include "tflite/flatbuffer/reader.h"

// The file's own numbers. A section of any other kind is kept as it is.
typedef enum {
  QF_SECTION_MODEL = 3,
  QF_SECTION_SENTENCEPIECE = 4,  // A SentencePiece model.
  QF_SECTION_LLM_METADATA = 5,   // A protocol buffer.
  QF_SECTION_HF_TOKENIZER = 6,   // Eight bytes of unpacked size, then a zlib stream of tokenizer.json.
} QfSectionKind;

typedef struct {
  int kind;
  QfBytes bytes;
  const char *model_type;  // Such as "tf_lite_prefill_decode"; NULL if the header does not say.
  QfFbTable entry;
} QfSection;

// Points into the file's bytes and an arena.
typedef struct {
  QfBytes header;
  uint32_t version[3];
  QF_VEC(QfSection) sections;
} QfBundle;

bool qf_is_bundle(QfBytes bytes);
// The caller puts the file's name before an error.
QfStatus qf_bundle_read(QfArena *arena, QfBytes bytes, QfBundle *out_bundle);
// The first section of a kind, or NULL.
const QfSection *qf_bundle_find(const QfBundle *bundle, QfSectionKind kind);
// "model", "tokenizer (SentencePiece)" and so on.
const char *qf_section_kind_name(int kind);

// The size of the rewritten bundle, if the section with the bytes `model` gets `model_size` and the others keep theirs.
uint64_t qf_bundle_size_with(const QfBundle *bundle, QfBytes model, uint64_t model_size);

// Writes what replaces a model section to the output, from `base` on.
typedef QfStatus QfModelWriter(void *context, const QfSection *section, QfOutput *output, uint64_t base);
// Writes the bundle to an empty output, with its models replaced and all else kept. `source` may be NULL; its pages are
// released once they are copied.
QfStatus qf_bundle_rewrite(const QfBundle *bundle, const QfMappedFile *source, QfModelWriter *write_model,
                           void *context, QfOutput *output);

#endif
