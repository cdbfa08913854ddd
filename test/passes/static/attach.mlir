// Ranges become stats ops: measured ones by the tensor's index, and those set by hand by its name.
// RUN: %opt %s -qf-attach-stats="stats=%S/Inputs/stats.json" | FileCheck %s
// RUN: %opt %s -qf-attach-stats="stats=%S/Inputs/stats.json range=image=0:255,y=-1:1" | FileCheck %s --check-prefix=HAND
// RUN: not %opt %s -qf-attach-stats="range=z=0:1" 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not %opt %s -qf-attach-stats="range=y=1:0" 2>&1 | FileCheck %s --check-prefix=BACKWARDS

// CHECK: %[[X:.*]] = "quantfork.stats"(%arg0) <{layerStats = dense<[-2.000000e+00, 3.000000e+00]> : tensor<2xf32>}> {qf.unmasked =
// CHECK-NEXT: %[[Y:.*]] = "tfl.relu"(%[[X]])
// CHECK-NEXT: %[[MEASURED:.*]] = "quantfork.stats"(%[[Y]]) <{layerStats = dense<[0.000000e+00, 3.000000e+00]> : tensor<2xf32>}> :
// CHECK-NEXT: return %[[MEASURED]]
// HAND: "quantfork.stats"(%arg0) {{.*}}[0.000000e+00, 2.550000e+02]{{.*}} {qf.by_hand}
// HAND: "quantfork.stats"{{.*}}[-1.000000e+00, 1.000000e+00]{{.*}} {qf.by_hand}
// UNKNOWN: a range is set for 'z', but no float input, output or activation has that name
// BACKWARDS: the range 'y=1:0' needs a finite MIN below a finite MAX
func.func @main(%arg0: tensor<3x1xf32> {qf.tensor = {index = 0 : i32, name = "x"}, tf_saved_model.index_path = ["image"]})
    -> tensor<3x1xf32> {
  %0 = "tfl.relu"(%arg0) {qf.tensors = [{index = 1 : i32, name = "y"}]} : (tensor<3x1xf32>) -> tensor<3x1xf32>
  return %0 : tensor<3x1xf32>
}
