// Finds the Python that has LiteRT.
#include "runtime/python.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

// The folder above the `bin` or `lib` that holds this code, or NULL.
static const char *own_prefix(QfArena *arena) {
  static const char anchor = 0;
  Dl_info info;
  struct link_map *object;
  char path[PATH_MAX];
  if (!dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP)) return NULL;
  if (!realpath(object->l_name[0] ? object->l_name : "/proc/self/exe", path)) return NULL;
  return qf_arena_format(arena, "%s", dirname(dirname(path)));
}

const char *qf_find_python(QfArena *arena) {
  const char *prefix = own_prefix(arena);
  const struct {
    const char *root, *marker, *python;
  } places[] = {
      {prefix, "venv/pyvenv.cfg", "venv/bin/python"},
      {prefix, "pyvenv.cfg", "bin/python"},
      {getenv("VIRTUAL_ENV"), "bin/python", "bin/python"},
      {getenv("CONDA_PREFIX"), "bin/python", "bin/python"},
  };
  for (size_t i = 0; i < QF_COUNT(places); i++) {
    const char *root = places[i].root;
    if (root && *root && !access(qf_arena_format(arena, "%s/%s", root, places[i].marker), F_OK)) {
      return qf_arena_format(arena, "%s/%s", root, places[i].python);
    }
  }
  return "python3";
}
