// RUN: ttnn-opt %s --split-input-file --ttnn-partition | filecheck %s

// An annotation on an op stays, although keeping the split would cost nothing.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: "ttnn.relu"(%arg0)
// CHECK-NEXT: "ttnn.all_gather"
// CHECK-NEXT: "ttnn.mesh_partition"
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>}) {
    %0 = "ttnn.relu"(%arg0) {ttmesh.sharding = #ttmesh.sharding<@mesh, [{}, {}]>} : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    return %0 : tensor<64x64xf32, #layout>
  }
}

// -----

// A constraint spreads to the argument and the result.
// CHECK-LABEL: func.func @main
// CHECK-SAME: (%arg0: tensor<32x32xf32
// CHECK-SAME: -> (tensor<32x32xf32
// CHECK-NEXT: "ttnn.relu"
// CHECK-NEXT: "ttnn.exp"
// CHECK-NEXT: return
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout>) -> (tensor<64x64xf32, #layout>) {
    %0 = "ttnn.relu"(%arg0) : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    %1 = "ttmesh.sharding_constraint"(%0) <{sharding = #ttmesh.sharding<@mesh, [{"y"}, {"x"}]>}> : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    %2 = "ttnn.exp"(%1) : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    return %2 : tensor<64x64xf32, #layout>
  }
}

// -----

// An op without a rule sees its tensors whole.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: "ttnn.all_gather"(%arg0)
// CHECK-NEXT: "ttnn.brand_new"{{.*}}<{knob = 3 : i32}> : (tensor<64x64xf32
// CHECK-NEXT: "ttnn.mesh_partition"
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>}) {
    %0 = "ttnn.brand_new"(%arg0) <{knob = 3 : i32}> : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    return %0 : tensor<64x64xf32, #layout>
  }
}

// -----

// A grid of xDSL's shard dialect is a mesh with numbered axes.
// CHECK-LABEL: meshShape = 2x4
// CHECK: "ttnn.all_gather"(%arg0) <{all_gather_dim = 1 : si32, cluster_axis = 0 : ui32}>
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  shard.grid @mesh(shape = 2x4)
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"1"}, {"0"}]>}) -> (tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"1"}, {}]>}) {
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

// A called function is split with its caller.
// CHECK-LABEL: meshShape = 2x2
// CHECK-NEXT: func.func @main
// CHECK-NEXT: "ttnn.relu"(%arg0) : (tensor<32x64xf32
// CHECK-NEXT: return
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  func.func private @layer(%arg0: tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout> {
    %0 = "ttnn.relu"(%arg0) : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    return %0 : tensor<64x64xf32, #layout>
  }
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<64x64xf32, #layout>) {
    %0 = call @layer(%arg0) : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    return %0 : tensor<64x64xf32, #layout>
  }
}
