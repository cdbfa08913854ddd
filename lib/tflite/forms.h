// Where the IR departs from the file: the converter's spelling of ops and options, and our attributes for the rest.
#ifndef QF_TFLITE_FORMS_H
#define QF_TFLITE_FORMS_H

#include "support/map.h"
#include "targets/versions.h"
#include "tflite/element_types.h"

enum { QF_SCHEMA_VERSION = 3, QF_IR_VERSION = 1 };

// docs/ir.md says what each holds.
#define QF_VERSION_ATTR "qf.version"
#define QF_MODEL_ATTR "qf.model"
#define QF_BUFFERS_ATTR "qf.buffers"
#define QF_UNUSED_BUFFERS_ATTR "qf.unused_buffers"
#define QF_SIGNATURES_ATTR "qf.signatures"
#define QF_TRAILER_ATTR "qf.trailer"
#define QF_DIGEST_ATTR "qf.digest"
#define QF_SUBGRAPH_ATTR "qf.subgraph"
#define QF_OPERATOR_ATTR "qf.operator"
#define QF_OPTIONS_ATTR "qf.options"
#define QF_INTERMEDIATES_ATTR "qf.intermediates"
#define QF_INDEX_PATH_ATTR "tf_saved_model.index_path"
#define QF_EXPORTED_NAMES_ATTR "tf_saved_model.exported_names"
#define QF_CONTROL_DEPENDENCIES "model_control_dependencies"

// The slots of QuantizationParameters that a uniform type holds, and those that `qf.block_scales` does.
enum {
  QF_UNIFORM_SLOTS = 1 << QF_FB_QUANTIZATION_PARAMETERS_SCALE | 1 << QF_FB_QUANTIZATION_PARAMETERS_ZERO_POINT |
                     1 << QF_FB_QUANTIZATION_PARAMETERS_QUANTIZED_DIMENSION,
  QF_DETAILS_SLOTS = 1 << QF_FB_QUANTIZATION_PARAMETERS_DETAILS_TYPE | 1 << QF_FB_QUANTIZATION_PARAMETERS_DETAILS,
};

// The slots of Operator that follow from the op itself.
enum {
  QF_STRUCTURAL_OPERATOR_SLOTS = 1 << QF_FB_OPERATOR_OPCODE_INDEX | 1 << QF_FB_OPERATOR_INPUTS |
                                 1 << QF_FB_OPERATOR_OUTPUTS | 1 << QF_FB_OPERATOR_INTERMEDIATES |
                                 3 << QF_FB_OPERATOR_BUILTIN_OPTIONS_TYPE | 3 << QF_FB_OPERATOR_BUILTIN_OPTIONS_2_TYPE,
};

// The slots of Model that `qf.model` does not hold.
enum {
  QF_STRUCTURAL_MODEL_SLOTS = 1 << QF_FB_MODEL_VERSION | 1 << QF_FB_MODEL_SUBGRAPHS | 1 << QF_FB_MODEL_DESCRIPTION |
                              1 << QF_FB_MODEL_BUFFERS | 1 << QF_FB_MODEL_SIGNATURE_DEFS,
};

// The flags in `qf.buffers`.
enum { QF_BUFFER_OUTSIDE = 1, QF_BUFFER_EMPTY_VECTOR = 2, QF_BUFFER_OFFSET_ONE = 4, QF_BUFFER_SIZE_ONE = 8 };

typedef enum {
  QF_FIELD_PLAIN,
  QF_FIELD_REQUIRED,       // Plain, but its default makes no sense.
  QF_FIELD_HIDDEN,         // The converter's op lacks it.
  QF_FIELD_FLEXBUFFER,     // Hidden bytes; export also takes the converter's dictionary.
  QF_FIELD_TYPE_OF,        // Hidden, and follows from the op's types unless it is given.
  QF_FIELD_TYPE,           // A type attribute.
  QF_FIELD_ENUM,           // An attribute of the `tfl` dialect.
  QF_FIELD_ITEMS,          // An array attribute, not a dense one.
  QF_FIELD_FUNCTION,       // A subgraph, as a symbol.
  QF_FIELD_FUNCTION_NAME,  // A subgraph, as a string.
} QfFieldStyle;

// How a field of an op's options appears as an attribute.
typedef struct {
  const char *field, *attribute;
  QfFieldStyle style;
  const char *mnemonic;  // Of an enum.
  int (*type_of)(const QfElementTypes *types, MlirOperation op);
} QfFieldForm;

QfFieldForm qf_field_form(const QfFbField *field);
static inline bool qf_names_subgraph(QfFieldForm form) { return form.style >= QF_FIELD_FUNCTION; }

enum { QF_LSTM_INTERMEDIATE_COUNT = 5 };
extern const char *const qf_lstm_intermediates[QF_LSTM_INTERMEDIATE_COUNT];

typedef struct {
  size_t operands;  // The converter pads a shorter list to this many.
  size_t required;  // Fewer operands make no sense.
  uint64_t state;   // A bit for each operand that is a variable.
  bool has_lstm_intermediates;
} QfOpForm;

QfOpForm qf_op_form(QfTfliteBuiltinOperator builtin);

// Whether a metadata entry has its content in `tfl.metadata`, if it is the first of its name.
bool qf_is_metadata_key(QfBytes name, int64_t buffer);

// Finds ops' builtin codes by name, and remembers them. `{0}` is empty.
typedef struct {
  QfMap known;
} QfBuiltinCache;

// Equal for operator codes of the same op, whatever their versions.
uint64_t qf_code_key(QfTfliteBuiltinOperator builtin, QfBytes custom_code);
// -1 if the file has no such op.
int qf_builtin_of_op(QfArena *arena, QfBuiltinCache *cache, MlirOperation op);

#endif
