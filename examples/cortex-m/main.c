// Runs a compiled classifier on the raw array in input.bin, writes output.bin, and prints the top class.
#include <stdio.h>

#include "net.h"

static NET_INPUT0_TYPE input[NET_INPUT0_COUNT];
static NET_OUTPUT0_TYPE output[NET_OUTPUT0_COUNT];
static _Alignas(64) unsigned char arena[NET_ARENA_BYTES];

int main(void) {
  FILE *source = fopen("input.bin", "rb");
  size_t count = source ? fread(input, sizeof input, 1, source) : 0;
  if (source) fclose(source);
  if (count != 1) {
    fprintf(stderr, "input.bin must hold %u bytes\n", (unsigned)sizeof input);
    return 1;
  }

  net_run(input, output, arena);

  int top = 0;
  for (int i = 1; i < NET_OUTPUT0_COUNT; i++) top = output[i] > output[top] ? i : top;
  printf("class %d, in an arena of %d bytes\n", top, NET_ARENA_BYTES);
  FILE *result = fopen("output.bin", "wb");
  if (!result) return 1;
  count = fwrite(output, sizeof output, 1, result);
  return fclose(result) || count != 1;
}
