// The list of passes, and passes.h on top of it.
#include "registry/registry.h"

#include <string.h>

#include "quantfold/passes.h"

#define ITEM(name) extern const QfPass name;
#include "passes.inc"
#undef ITEM

const QfPass *const qf_passes[] = {
#define ITEM(name) &(name),
#include "passes.inc"
#undef ITEM
    NULL,
};

const char *quantfold_pass_name(size_t index) {
  return index + 1 < QF_COUNT(qf_passes) ? qf_passes[index]->name : NULL;
}

static QfStatus create(const char *name, const char *options, MlirPass *out_pass) {
  for (const QfPass *const *pass = qf_passes; *pass; pass++)
    if (!strcmp((*pass)->name, name)) return qf_pass_create(*pass, options, NULL, out_pass);
  return qf_usage_error("there is no pass '%s'", name);
}

MlirPass quantfold_pass_create(const char *name, const char *options, MlirStringCallback on_error, void *user) {
  MlirPass pass = {0};
  QfStatus status = create(name, options, &pass);
  if (status && on_error) on_error(qf_ref(status->message), user);
  qf_status_free(status);
  return pass;
}
