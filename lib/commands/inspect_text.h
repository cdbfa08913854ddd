// The `inspect` command's result for people.
#ifndef QF_COMMANDS_INSPECT_TEXT_H
#define QF_COMMANDS_INSPECT_TEXT_H

#include "support/json.h"
#include "support/text.h"

// Adds the text for what `inspect --json` shows of a model or a bundle.
void qf_add_inspection(QfText *text, const char *path, json_t *inspection, bool with_verdict);

#endif
