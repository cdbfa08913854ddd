// Keeps files from taking the place of a closed standard stream.
#include "support/streams.h"

#include <fcntl.h>
#include <unistd.h>

void qf_reserve_standard_streams(void) {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}
