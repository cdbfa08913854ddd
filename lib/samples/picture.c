// Decodes JPEG, PNG and BMP files.
#include "samples/picture.h"

#include <setjmp.h>
#include <stb/stb_image.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// jpeglib.h needs stdio.h before it.
#include <jerror.h>
#include <jpeglib.h>
#include <png.h>

enum {
  MAX_PIXELS = 1 << 27,
  MAX_PIXELS_PER_BYTE = 1 << 14,  // Twice what a blank one-bit PNG reaches.
  MAX_JPEG_SCANS = 100,
};

// Both libraries report an error by a jump.
typedef struct {
  QfBytes bytes;
  size_t position;
  QfPicture *picture;
  QfStatus status;
  jmp_buf escape;
} Decoder;

static _Noreturn void fail(Decoder *decoder, QfStatus status) {
  decoder->status = status;
  longjmp(decoder->escape, 1);
}

static void check_size(Decoder *decoder, size_t width, size_t height) {
  if (width * height > MAX_PIXELS) {
    fail(decoder, qf_error("at %zux%zu it is beyond the limit of %d pixels", width, height, MAX_PIXELS));
  }
  if (width * height / MAX_PIXELS_PER_BYTE > decoder->bytes.size) {
    fail(decoder, qf_error("it is cut short: it is too small for %zux%zu pixels", width, height));
  }
}

static void allocate_pixels(Decoder *decoder, size_t width, size_t height) {
  *decoder->picture = (QfPicture){(int)width, (int)height, qf_alloc(width * height, 4)};
}

static void on_jpeg_error(j_common_ptr jpeg) {
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  fail(jpeg->client_data, qf_error("a damaged JPEG file: %s", message));
}

// After these warnings the library would fill the rest of the picture with grey.
static void on_jpeg_message(j_common_ptr jpeg, int level) {
  int code = jpeg->err->msg_code;
  if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER)) on_jpeg_error(jpeg);
}

static void on_jpeg_progress(j_common_ptr jpeg) {
  if (((j_decompress_ptr)jpeg)->input_scan_number <= MAX_JPEG_SCANS) return;
  fail(jpeg->client_data, qf_error("it has more than the limit of %d scans", MAX_JPEG_SCANS));
}

// Adobe's files store the inks inverted.
static void convert_inks(uint8_t *pixel, size_t count) {
  for (; count > 0; count--, pixel += 4) {
    for (int channel = 0; channel < 3; channel++) pixel[channel] = (uint8_t)((pixel[channel] * pixel[3] + 127) / 255);
    pixel[3] = 255;
  }
}

static void read_jpeg(Decoder *decoder, j_decompress_ptr jpeg, struct jpeg_progress_mgr *progress) {
  if (setjmp(decoder->escape)) return;
  jpeg_create_decompress(jpeg);
  jpeg->progress = progress;
  jpeg_mem_src(jpeg, decoder->bytes.data, decoder->bytes.size);
  jpeg_read_header(jpeg, TRUE);
  check_size(decoder, jpeg->image_width, jpeg->image_height);
  if (jpeg->out_color_space != JCS_CMYK) jpeg->out_color_space = JCS_EXT_RGBA;
  jpeg_start_decompress(jpeg);
  allocate_pixels(decoder, jpeg->output_width, jpeg->output_height);
  while (jpeg->output_scanline < jpeg->output_height) {
    JSAMPROW row = decoder->picture->pixels + (size_t)jpeg->output_scanline * jpeg->output_width * 4;
    jpeg_read_scanlines(jpeg, &row, 1);
    if (jpeg->out_color_space == JCS_CMYK) convert_inks(row, jpeg->output_width);
  }
}

static void decode_jpeg(Decoder *decoder) {
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress = {.progress_monitor = on_jpeg_progress};
  struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = decoder};
  errors.error_exit = on_jpeg_error;
  errors.emit_message = on_jpeg_message;
  read_jpeg(decoder, &jpeg, &progress);
  jpeg_destroy_decompress(&jpeg);
}

static void on_png_error(png_structp png, const char *message) {
  fail(png_get_error_ptr(png), qf_error("a damaged PNG file: %s", message));
}

static void on_png_warning(png_structp png, const char *message) { (void)png, (void)message; }

static void on_png_read(png_structp png, png_bytep out_data, size_t size) {
  Decoder *decoder = png_get_io_ptr(png);
  if (size > decoder->bytes.size - decoder->position) png_error(png, "it is cut short");
  memcpy(out_data, decoder->bytes.data + decoder->position, size);
  decoder->position += size;
}

static void read_png(Decoder *decoder, png_structp png, png_infop info) {
  if (setjmp(decoder->escape)) return;
  png_set_read_fn(png, decoder, on_png_read);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);  // Text and profiles may inflate hugely.
  png_read_info(png, info);
  size_t width = png_get_image_width(png, info), height = png_get_image_height(png, info);
  check_size(decoder, width, height);
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, 255, PNG_FILLER_AFTER);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  allocate_pixels(decoder, width, height);
  for (size_t row = 0; row < height * (size_t)passes; row++) {
    png_read_row(png, decoder->picture->pixels + row % height * width * 4, NULL);
  }
}

static void decode_png(Decoder *decoder) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, decoder, on_png_error, on_png_warning);
  png_infop info = png_create_info_struct(png);
  if (info) {
    read_png(decoder, png, info);
  } else {
    decoder->status = qf_error("libpng cannot start");
  }
  png_destroy_read_struct(&png, &info, NULL);
}

// The library takes missing bytes for zeros, so a position beyond the end tells that it asked for some.
static int on_bmp_read(void *user, char *out_data, int wanted) {
  Decoder *decoder = user;
  if (decoder->position >= decoder->bytes.size) {
    decoder->position = decoder->bytes.size + 1;
    return 0;
  }
  size_t size = QF_MIN((size_t)wanted, decoder->bytes.size - decoder->position);
  memcpy(out_data, decoder->bytes.data + decoder->position, size);
  decoder->position += size;
  return (int)size;
}

static void on_bmp_skip(void *user, int count) {
  Decoder *decoder = user;
  decoder->position += (size_t)QF_MAX(count, 0);
}

static int on_bmp_end(void *user) { return ((Decoder *)user)->position >= ((Decoder *)user)->bytes.size; }

static QfStatus decode_bmp(Decoder *decoder) {
  static const stbi_io_callbacks callbacks = {on_bmp_read, on_bmp_skip, on_bmp_end};
  QfPicture *picture = decoder->picture;
  int width, height, channels;
  if (!stbi_info_from_callbacks(&callbacks, decoder, &width, &height, &channels) || width <= 0 || !height)
    return qf_error("a damaged or compressed BMP file");
  // A pixel takes at least a bit. The height is negative if the top row comes first.
  uint64_t pixels = (uint64_t)width * (uint64_t)llabs(height);
  if (pixels > MAX_PIXELS) return qf_error("it is beyond the limit of %d pixels", MAX_PIXELS);
  decoder->position = 0;
  if (pixels / 8 <= decoder->bytes.size)
    picture->pixels = stbi_load_from_callbacks(&callbacks, decoder, &picture->width, &picture->height, &channels, 4);
  bool is_whole = picture->pixels && decoder->position <= decoder->bytes.size;
  return is_whole ? QF_OK : qf_error("a damaged BMP file, or one that is cut short");
}

QfStatus qf_picture_decode(QfBytes bytes, QfPicture *out_picture) {
  *out_picture = (QfPicture){0};
  Decoder decoder = {.bytes = bytes, .picture = out_picture};
  if (bytes.size >= 2 && memcmp(bytes.data, "\xff\xd8", 2) == 0) {
    decode_jpeg(&decoder);
  } else if (bytes.size >= 8 && png_sig_cmp(bytes.data, 0, 8) == 0) {
    decode_png(&decoder);
  } else if (bytes.size >= 2 && memcmp(bytes.data, "BM", 2) == 0) {
    return decode_bmp(&decoder);
  } else {
    return qf_error(bytes.size ? "neither a JPEG nor a PNG nor a BMP file" : "the file is empty");
  }
  return decoder.status;
}
