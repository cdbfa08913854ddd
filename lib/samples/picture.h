// Decodes JPEG, PNG and BMP files.
#ifndef QF_SAMPLES_PICTURE_H
#define QF_SAMPLES_PICTURE_H

#include "support/memory.h"

// Rows of red, green, blue and alpha, as stored: no gamma, colour profile or orientation tag is applied.
typedef struct {
  int width, height;
  uint8_t *pixels;
} QfPicture;

// The format is told by the bytes. The caller frees `pixels`, after an error too.
QfStatus qf_picture_decode(QfBytes bytes, QfPicture *out_picture);

#endif
