// RUN: ttnn-opt %s --split-input-file --verify-diagnostics --ttnn-partition

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  // expected-error @+1 {{cannot shard argument 0: the mesh has no axis "z"}}
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"z"}, {}]>}) -> (tensor<64x64xf32, #layout>) {
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  // expected-error @+1 {{the axis "x" is used twice}}
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {"x"}]>}) -> (tensor<64x64xf32, #layout>) {
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  // expected-error @+1 {{cannot shard result 0: the sharding has 1 dimensions, but the tensor has 2}}
  func.func @main(%arg0: tensor<64x64xf32, #layout>) -> (tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}]>}) {
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout>) -> (tensor<64x64xf32, #layout>) {
    // expected-error @+1 {{cannot shard the result of ttnn.relu: there is no mesh @other}}
    %0 = "ttnn.relu"(%arg0) {ttmesh.sharding = #ttmesh.sharding<@other, [{"x"}, {}]>} : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  // expected-error @+1 {{a device stands twice}}
  ttmesh.mesh @mesh = <["x"=2], device_ids=[1, 1]>
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<64x64xf32, #layout>) {
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  // expected-error @+1 {{the mesh has 2 places, but 3 device ids}}
  ttmesh.mesh @mesh = <["x"=2], device_ids=[0, 1, 2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<64x64xf32, #layout>) {
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  // expected-error @+1 {{expected an axis name in double quotes}}
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{x}, {}]>}) -> (tensor<64x64xf32, #layout>) {
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<64x64xf32, #layout>) {
    // expected-error @+1 {{may update operand 0 in place}}
    "ttnn.brand_new"(%arg0) : (tensor<64x64xf32, #layout>) -> ()
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>}) -> (tensor<64x64xf32, #layout>) {
    // expected-error @+1 {{already runs on a mesh}}
    %0 = "ttnn.all_reduce"(%arg0) <{cluster_axis = 1 : ui32, reduce_type = #ttcore.reduce_type<sum>}> : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2, "y"=2, "z"=2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x", "y"}, {"z"}]>}) -> (tensor<64x64xf32, #layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x", "y"}, {}]>}) {
    // expected-error @+1 {{cannot lower ttmesh.all_gather on a 2x2x2 mesh}}
    return %arg0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2]>
  func.func @main(%arg0: tensor<64x64xf32, #layout>) -> (tensor<64x64xf32, #layout>) {
    // expected-error @+1 {{a sharding stands under 'sdy.sharding'}}
    %0 = "ttnn.relu"(%arg0) {sdy.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>} : (tensor<64x64xf32, #layout>) -> tensor<64x64xf32, #layout>
    return %0 : tensor<64x64xf32, #layout>
  }
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttmesh.mesh @mesh = <["x"=2]>
  // expected-error @+1 {{a function takes no sharding}}
  func.func @main(%arg0: tensor<64x64xf32, #layout>) -> (tensor<64x64xf32, #layout>) attributes {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"x"}, {}]>} {
    return %arg0 : tensor<64x64xf32, #layout>
  }
}
