// RUN: ttnn-opt %s --ttnn-partition=lower=false -o %t.mlir
// RUN: filecheck %s < %t.mlir
// RUN: ttnn-run %s --compare %t.mlir
// RUN: not ttnn-opt %t.mlir --ttnn-partition 2>&1 | filecheck %s --check-prefix LOWERED

// CHECK: "ttmesh.all_gather"(%arg0) <{dim = 1 : i64, groups = [array<i64: 0, 1>, array<i64: 2, 3>, array<i64: 4, 5>, array<i64: 6, 7>]}>
// LOWERED: error: cannot lower ttmesh.all_gather on a 2x2x2 mesh
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2, "z"=2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x", "y"}, {"z"}]>}) -> (tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x", "y"}, {}]>}) {
    return %arg0 : tensor<64x64xf32, #layout>
  }
}
