// What QEMU's mps2-an386 board, a Cortex-M4, needs to start a program. The C library does the rest.
#include <stdint.h>
#include <stdlib.h>

extern void start_c_library(void) __asm__("_start");
extern char stack_top[] __asm__("__stack");
extern volatile uint32_t coprocessor_access;

static void reset(void) {
  coprocessor_access |= 0xFU << 20;  // Turns the floating-point unit on.
  __asm__ volatile("dsb; isb");
  start_c_library();
}

static void fault(void) { _Exit(EXIT_FAILURE); }

__attribute__((section(".vectors"), used)) static const struct {
  char *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
