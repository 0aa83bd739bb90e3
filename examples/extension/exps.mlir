// RUN: ttnn-opt %s --load %S/my_compiler.py --ttnn-compile=memory-layout-analysis-policy=HeightFirst --stamp=by=me | filecheck %s

// CHECK: <height_sharded>
// CHECK: my.planned_by = "me"
// CHECK: "ttnn.add"
// CHECK: "ttnn.exp"
// CHECK-NOT: "ttnn.multiply"

!t = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
module {
  func.func @main(%a: !t, %b: !t) -> !t {
    %0 = "ttnn.exp"(%a) : (!t) -> !t
    %1 = "ttnn.exp"(%b) : (!t) -> !t
    %2 = "ttnn.multiply"(%0, %1) : (!t, !t) -> !t
    return %2 : !t
  }
}
