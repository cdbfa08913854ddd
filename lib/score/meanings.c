// What each output of a float model means to its application: given by flags, or assumed from what the model shows.
#include "score/meanings.h"

#include <stdlib.h>
#include <string.h>

#include "ir/ports.h"
#include "ir/types.h"
#include "ops/table.h"

// A language model's head may be padded, or its table hold a few more tokens. In parts of the vocabulary.
enum { VOCABULARY_SLACK = 16 };

typedef struct {
  int64_t rows, width;
} Table;

typedef struct {
  QfArena *arena;
  const QfMeaningHints *hints;
  QfGivenUses uses;
  QF_VEC(Table) tables;  // That are looked up in.
} Reader;

static void find_tables(Reader *reader, MlirModule module) {
  QfArena scratch = {0};
  QfOps ops = qf_ops_within(&scratch, mlirModuleGetOperation(module));
  QF_EACH (op, &ops) {
    const QfOpRow *row = qf_op_row(*op);
    for (intptr_t i = 0; row && row->traits & QF_LOOKS_UP && i < mlirOperationGetNumOperands(*op); i++) {
      QfTensorType type = qf_type_of(qf_operand(*op, i));
      if (type.rank == 2 && (type.quantized || type.kind == QF_ELEMENT_FLOAT))
        QF_PUSH(reader->arena, &reader->tables, (Table){type.shape[0], type.shape[1]});
    }
  }
  qf_arena_free(&scratch);
}

static int64_t classes_of(const QfPort *port) { return port->dims.rank ? port->dims.sizes[port->dims.rank - 1] : 1; }

static bool is_real(const QfPort *port) {
  return port->is_supported && (port->scale != 0 || qf_dtype(port->type)->kind == 'f');
}

// An encoder's output is as wide as a table's rows are, and so may match a table of positions by chance.
static bool scores_tokens(const Reader *reader, const QfPort *port) {
  int64_t classes = classes_of(port);
  bool found = false;
  QF_EACH (table, &reader->tables) {
    if (table->width == classes) return false;
    found |= classes >= VOCABULARY_SLACK && llabs(table->rows - classes) <= classes / VOCABULARY_SLACK;
  }
  return found && port->dims.rank <= 3;
}

static void assume_classes(QfMeaning *meaning, const QfPort *port, const char *evidence) {
  meaning->use = classes_of(port) == 1 ? QF_USE_SIGMOID : QF_USE_SOFTMAX;
  meaning->evidence = evidence;
}

static QfMeaning read_meaning(Reader *reader, MlirOperation function, intptr_t position, const QfPort *port) {
  MlirValue value = qf_operand(qf_function_return(function), position);
  QfMeaning meaning = {0};
  meaning.is_given = qf_given_output_use(&reader->uses, port->name, value, &meaning.use);
  if (!is_real(port)) return (QfMeaning){0};
  QfGraphUse graph = qf_use_in_graph(value);
  bool is_vocabulary = scores_tokens(reader, port);
  if (meaning.is_given) {
    // Nothing outranks the flag.
  } else if (graph.use) {
    meaning = (QfMeaning){.use = graph.use, .evidence = "the graph ends in it"};
  } else if (is_vocabulary) {
    assume_classes(&meaning, port, "it has a score for each token");
  } else if (qf_port_metadata(function, QF_OUTPUTS, position).has_labels) {
    assume_classes(&meaning, port, "the metadata names its classes");
  } else if (strcasestr(port->name, "logit")) {
    assume_classes(&meaning, port, "its name says logits");
  }
  meaning.is_applied = graph.is_applied && graph.use != QF_USE_COSINE;
  meaning.is_language_model = is_vocabulary && meaning.use == QF_USE_SOFTMAX;
  return meaning;
}

static bool fits_labels(const QfMeaningHints *hints, const QfPort *port) {
  if (!hints->sample_count) return false;
  size_t each = hints->labels->values.count / hints->sample_count, count = 1;
  for (int axis = 0; axis < port->dims.rank; axis++) count *= (size_t)QF_MAX(port->dims.sizes[axis], 1);
  int64_t classes = QF_MAX(classes_of(port), 1), largest = 0;
  QF_EACH (label, &hints->labels->values) largest = QF_MAX(largest, *label);
  return each == count ? largest <= 1 : each == count / (size_t)classes && largest < classes;
}

static bool has_classes(const QfMeaning *meaning) {
  return meaning->use == QF_USE_SOFTMAX || meaning->use == QF_USE_SIGMOID;
}

// Labels go to the output with the fewest classes that hold them. A budget says nothing unless there is one output.
static void assume_from_request(const QfMeaningHints *hints, const QfEntry *entry, QfMeaning *meanings) {
  const QfPort *best = NULL;
  for (size_t i = 0; i < entry->output_count; i++) {
    const QfPort *port = &entry->outputs[i];
    bool fits = hints->labels ? fits_labels(hints, port) : hints->needs_classes && entry->output_count == 1;
    if (!fits || !is_real(port)) continue;
    if (has_classes(&meanings[i])) return;
    if (!meanings[i].is_given && !meanings[i].use && (!best || classes_of(port) < classes_of(best))) best = port;
  }
  const char *evidence = hints->labels ? "the labels fit it" : "the budget needs classes";
  if (best) assume_classes(&meanings[best - entry->outputs], best, evidence);
}

static const QfMeaning *read_entry(Reader *reader, MlirOperation function, const QfEntry *entry) {
  QfMeaning *meanings = QF_NEW(reader->arena, QfMeaning, entry->output_count);
  for (size_t i = 0; i < entry->output_count; i++)
    meanings[i] = read_meaning(reader, function, (intptr_t)i, &entry->outputs[i]);
  assume_from_request(reader->hints, entry, meanings);
  for (size_t i = 0; i < entry->output_count; i++) {
    if (meanings[i].use == QF_USE_VALUES && is_real(&entry->outputs[i]))
      meanings[i].divisions = qf_find_divisions(reader->arena, qf_operand(qf_function_return(function), (intptr_t)i));
  }
  return meanings;
}

QfStatus qf_meanings_read(QfArena *arena, MlirModule module, const QfMeaningHints *hints, QfMeanings *out_meanings) {
  Reader reader = {.arena = arena, .hints = hints};
  QfInterface interface;
  QF_TRY(qf_parse_output_uses(arena, hints->flags, &reader.uses));
  QF_TRY(qf_interface_read(arena, module, &interface));
  find_tables(&reader, module);
  QfOps functions = qf_functions(arena, mlirModuleGetOperation(module));
  const QfMeaning **meanings = QF_NEW(arena, const QfMeaning *, interface.entry_count);
  for (size_t i = 0; i < interface.entry_count; i++)
    meanings[i] = read_entry(&reader, functions.items[interface.entries[i].function], &interface.entries[i]);
  *out_meanings = meanings;
  return qf_check_uses_matched(&reader.uses);
}
