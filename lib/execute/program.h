// A model made ready for LiteRT, so that chosen values inside it can be observed as it runs.
#ifndef QF_EXECUTE_PROGRAM_H
#define QF_EXECUTE_PROGRAM_H

#include "execute/interface.h"
#include "runtime/worker.h"
#include "stats/stats.h"
#include "support/mapped_file.h"

// Any op result or function argument, inside WHILE, IF and composite bodies too.
typedef struct {
  MlirValue value;
  QfPart part;  // Other than QF_PART_TENSOR only for a result for which qf_probe_has_part is true.
} QfProbe;

bool qf_probe_has_part(MlirValue value, QfPart part);

typedef struct {
  const char *name;          // For messages.
  MlirModule module;         // Left as it is, and not needed once the program is made. Deferred weights are fine.
  const QfMappedFile *file;  // What the module was imported from, whose pages are then released. May be NULL.
  const QfProbe *probes;
  size_t probe_count;
  QfBackend backend;
} QfProgramSource;

// Constant, so threads may share it.
typedef struct QfProgram QfProgram;

// Without probes, LiteRT gets exactly what exporting the module writes. The caller destroys the program.
QfStatus qf_program_create(const QfProgramSource *source, QfProgram **out_program);
// As above with no probes, for a module that the file of `descriptor` holds already. The caller keeps the descriptor.
QfStatus qf_program_of_file(const QfProgramSource *source, int descriptor, QfProgram **out_program);
// Takes NULL.
void qf_program_destroy(QfProgram *program);

const QfInterface *qf_program_interface(const QfProgram *program);

#endif
