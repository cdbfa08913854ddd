// The page of `compare` and `tune`: one file, made around the command's JSON.
#ifndef QF_COMMANDS_PAGE_H
#define QF_COMMANDS_PAGE_H

#include "support/json.h"
#include "support/output.h"

// Gives NULL for a NULL path. The caller closes the output.
QfStatus qf_page_open(const char *path, QfOutput **out_output);
// Writes the page and puts it in place. Does nothing to NULL.
QfStatus qf_page_write(QfOutput *output, const json_t *json);

#endif
