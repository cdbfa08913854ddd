// The converter clamps every constant to float16. The runtime's policy converts only weights that float16 can hold.
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range="enable-float16-quantization" | FileCheck %s --check-prefix=CONVERTER
// RUN: %opt %s -tfl-prepare-quantize-dynamic-range="enable-float16-quantization policy=runtime min-elements-for-weights=2" \
// RUN:   -tfl-quantize="policy=runtime enable-dynamic-range-quantization" | FileCheck %s --check-prefix=RUNTIME

!w = tensor<1x2xf32>
!one = tensor<1x1xf32>

// CONVERTER:      arith.constant dense<{{\[}}[6.550400e+04, -6.550400e+04]]> : tensor<1x2xf16>
// CONVERTER-NEXT: arith.constant dense<0.000000e+00> : tensor<1x2xf16>
// CONVERTER-NEXT: arith.constant dense<{{\[}}[1.000000e+00, 9.997550e-02]]> : tensor<1x2xf16>
// CONVERTER-NEXT: arith.constant dense<2.000000e+00> : tensor<1x1xf16>
// CONVERTER-NEXT: %[[STATE:.*]] = "tfl.pseudo_const"{{.*}} -> tensor<1x1xf32>
// CONVERTER-COUNT-4: "tfl.dequantize"
// CONVERTER-NOT:  "tfl.dequantize"
// CONVERTER:      "tfl.add"(%{{.*}}, %[[STATE]])

// RUNTIME:      %[[LARGE:.*]] = arith.constant {{.*}} : tensor<1x2xf32>
// RUNTIME-NEXT: %[[TINY:.*]] = arith.constant {{.*}} : tensor<1x2xf32>
// RUNTIME-NEXT: %[[HALF:.*]] = "tfl.pseudo_const"{{.*}} -> tensor<1x2xf16>
// RUNTIME-NEXT: %[[FITS:.*]] = "tfl.dequantize"(%[[HALF]])
// RUNTIME-NEXT: %[[SMALL:.*]] = arith.constant {{.*}} : tensor<1x1xf32>
// RUNTIME:      "tfl.fully_connected"(%arg0, %[[LARGE]])
// RUNTIME-NEXT: "tfl.fully_connected"(%arg0, %[[TINY]])
// RUNTIME-NEXT: "tfl.fully_connected"(%arg0, %[[FITS]]) :
// RUNTIME-NEXT: "tfl.fully_connected"(%{{.*}}, %[[SMALL]])
func.func @main(%x: !w) -> (!one, !one, !one) {
  %large = arith.constant dense<[[1.0e5, -7.0e4]]> : !w
  %tiny = arith.constant dense<[[1.0e-9, 2.0e-9]]> : !w
  %fits = arith.constant dense<[[1.0, 0.1]]> : !w
  %small = arith.constant dense<2.0> : !one
  %state = "tfl.pseudo_const"() {value = dense<2.0> : !one, qf.variable} : () -> !one
  %0 = "tfl.fully_connected"(%x, %large) : (!w, !w) -> !one
  %1 = "tfl.fully_connected"(%x, %tiny) : (!w, !w) -> !one
  %2 = "tfl.fully_connected"(%x, %fits) : (!w, !w) -> !one
  %3 = "tfl.fully_connected"(%2, %small) : (!one, !one) -> !one
  %4 = "tfl.add"(%3, %state) : (!one, !one) -> !one
  return %0, %1, %4 : !one, !one, !one
}
