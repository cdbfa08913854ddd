// How many samples were used, what was passed over, and the range of each input.
#include "commands/sample_summary.h"

#include <string.h>

#include "execute/interface.h"
#include "ir/tensors.h"

enum { MAX_INPUTS_SHOWN = 8 };

static void add_entry_ranges(QfArena *arena, const QfStats *stats, const QfEntry *entry, MlirOperation function,
                             bool has_siblings, QfSampleAccount *account) {
  for (size_t i = 0; i < entry->input_count; i++) {
    int32_t index = qf_tensor_index(mlirBlockGetArgument(qf_op_block(function, 0), (intptr_t)i));
    const QfAccumulator *values = qf_stats_find(stats, (QfTensorKey){(int32_t)entry->function, index, QF_PART_TENSOR});
    if (!values) continue;
    const char *name = entry->inputs[i].name;
    if (has_siblings) name = qf_arena_format(arena, "%s/%s", entry->name, name);
    QfRange range = qf_accumulator_counts(values).finite ? qf_accumulator_range(values) : (QfRange){1, 0};
    QF_PUSH(arena, &account->inputs, (QfInputRange){name, range.min, range.max});
  }
}

QfSampleAccount qf_account_of_stats(QfArena *arena, const QfStats *stats, MlirModule module) {
  QfSampleAccount account = {.count = qf_stats_coverage(stats)->samples, .flags = qf_stats_flags(stats)};
  if (!module.ptr) return account;
  QfInterface interface;
  qf_status_free(qf_interface_read(arena, module, &interface));
  QfOps functions = qf_functions(arena, mlirModuleGetOperation(module));
  for (const QfEntry *entry = interface.entries; entry && entry < interface.entries + interface.entry_count; entry++)
    add_entry_ranges(arena, stats, entry, functions.items[entry->function], interface.entry_count > 1, &account);
  return account;
}

static void add_list(QfText *text, const char *lead, const QfStrings *items, const char *separator) {
  QF_EACH (item, items) {
    qf_text_add(text, "%s", item == items->items ? lead : separator);
    qf_text_add_printable(text, *item, strlen(*item));
  }
}

void qf_account_add_text(const QfSampleAccount *account, QfText *text) {
  if (!account->count) return;
  qf_text_add(text, "  samples  %zu used", account->count);
  add_list(text, ", with ", &account->flags, " ");
  add_list(text, "; passed over ", &account->passed_over, ", ");
  for (size_t i = 0; i < QF_MIN(account->inputs.count, MAX_INPUTS_SHOWN); i++) {
    const QfInputRange *input = &account->inputs.items[i];
    qf_text_add(text, "\n  input    ");
    qf_text_add_printable(text, input->name, strlen(input->name));
    // Adding 0 turns -0, which would depend on the order of the samples, into 0.
    if (input->min <= input->max)
      qf_text_add(text, ": %.6g to %.6g", input->min + 0, input->max + 0);
    else
      qf_text_add(text, ": no finite value");
  }
  if (account->inputs.count > MAX_INPUTS_SHOWN)
    qf_text_add(text, "\n           and %zu more", account->inputs.count - MAX_INPUTS_SHOWN);
  qf_text_add(text, "\n");
}

void qf_account_add_json(const QfSampleAccount *account, json_t *object) {
  json_t *inputs = json_array();
  QF_EACH (input, &account->inputs) {
    bool has_range = input->min <= input->max;
    json_array_append_new(inputs, json_pack("{so so so}", "name", qf_json_string(input->name), "min",
                                            has_range ? qf_json_number(input->min + 0) : json_null(), "max",
                                            has_range ? qf_json_number(input->max + 0) : json_null()));
  }
  json_t *value = json_pack("{sI so so so}", "used", (json_int_t)account->count, "passed_over",
                            qf_json_strings(account->passed_over.items, account->passed_over.count), "flags",
                            qf_json_strings(account->flags.items, account->flags.count), "inputs", inputs);
  json_object_set_new(object, "sample_account", value);
}
