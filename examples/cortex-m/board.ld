/* The memory of QEMU's mps2-an386 board. QEMU loads each section where it runs, so nothing is copied at the start. */
MEMORY {
  code (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  ram (rw) : ORIGIN = 0x21000000, LENGTH = 16M
}
coprocessor_access = 0xE000ED88;
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) KEEP(*(.init)) KEEP(*(.fini)) *(.rodata*) } > code
  .ARM.exidx : { *(.ARM.exidx*) } > code
  .data : { *(.data*) } > ram
  .bss : { __bss_start__ = .; *(.bss*) *(COMMON) __bss_end__ = .; } > ram
  end = .;
  __end__ = .;
  __stack = ORIGIN(ram) + LENGTH(ram);
}
