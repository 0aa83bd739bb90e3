// Activations and softmax from their formulas.

// RUN: %expand %s | ttnn-opt --ttnn-simplify --ttnn-check-memory | %shapes | filecheck %s

// CHECK-LABEL: @sigmoid{{$}}
// CHECK: sigmoid(%x)
// CHECK-NOT: reciprocal
// CHECK: return
func.func @sigmoid(%x: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.neg"(%x) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %2 = "ttnn.exp"(%1) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %3 = "ttnn.full"(%0) <{fill_value = 1.000000e+00 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %4 = "ttnn.add"(%2, %3) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %5 = "ttnn.reciprocal"(%4) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %5 : tensor<32x64xbf16>
}

// CHECK-LABEL: @over_two_plus_exp{{$}}
// CHECK-NOT: sigmoid(
// CHECK: return
func.func @over_two_plus_exp(%x: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.neg"(%x) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %2 = "ttnn.exp"(%1) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %3 = "ttnn.full"(%0) <{fill_value = 2.000000e+00 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %4 = "ttnn.add"(%2, %3) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %5 = "ttnn.reciprocal"(%4) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %5 : tensor<32x64xbf16>
}

// CHECK-LABEL: @silu{{$}}
// CHECK: silu(%x)
// CHECK-NOT: multiply
// CHECK: return
func.func @silu(%x: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.sigmoid"(%x) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %1 = "ttnn.multiply"(%0, %x) : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %1 : tensor<32x64xbf16>
}

// CHECK-LABEL: @gated_by_another_tensor{{$}}
// CHECK-NOT: silu(
// CHECK: return
func.func @gated_by_another_tensor(%x: tensor<32x64xbf16>, %y: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.sigmoid"(%x) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %1 = "ttnn.multiply"(%0, %y) : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %1 : tensor<32x64xbf16>
}

// CHECK-LABEL: @gelu_by_erf{{$}}
// CHECK: gelu(%x)
// CHECK-NOT: multiply
// CHECK: return
func.func @gelu_by_erf(%x: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.full"(%0) <{fill_value = 5.000000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %2 = "ttnn.multiply"(%x, %1) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %3 = "ttnn.full"(%0) <{fill_value = 0.70703125 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %4 = "ttnn.multiply"(%x, %3) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %5 = "ttnn.erf"(%4) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %6 = "ttnn.full"(%0) <{fill_value = 1.000000e+00 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %7 = "ttnn.add"(%5, %6) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %8 = "ttnn.multiply"(%2, %7) : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %8 : tensor<32x64xbf16>
}

// CHECK-LABEL: @erf_of_another_scale{{$}}
// CHECK-NOT: gelu(
// CHECK: return
func.func @erf_of_another_scale(%x: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.full"(%0) <{fill_value = 5.000000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %2 = "ttnn.multiply"(%x, %1) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %3 = "ttnn.full"(%0) <{fill_value = 7.500000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %4 = "ttnn.multiply"(%x, %3) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %5 = "ttnn.erf"(%4) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %6 = "ttnn.full"(%0) <{fill_value = 1.000000e+00 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %7 = "ttnn.add"(%5, %6) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %8 = "ttnn.multiply"(%2, %7) : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %8 : tensor<32x64xbf16>
}

// CHECK-LABEL: @gelu_by_tanh{{$}}
// CHECK: gelu(%x)
// CHECK-NOT: multiply
// CHECK: return
func.func @gelu_by_tanh(%x: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.pow_scalar"(%x) <{rhs = 3.000000e+00 : f32}> : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %2 = "ttnn.full"(%0) <{fill_value = 4.471500e-02 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %3 = "ttnn.multiply"(%1, %2) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %4 = "ttnn.add"(%x, %3) : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %5 = "ttnn.full"(%0) <{fill_value = 5.000000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %6 = "ttnn.multiply"(%x, %5) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %7 = "ttnn.full"(%0) <{fill_value = 0.797884583 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %8 = "ttnn.multiply"(%4, %7) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %9 = "ttnn.tanh"(%8) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %10 = "ttnn.full"(%0) <{fill_value = 1.000000e+00 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %11 = "ttnn.add"(%9, %10) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %12 = "ttnn.multiply"(%6, %11) : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %12 : tensor<32x64xbf16>
}

// In f32, the approximation differs from GELU by more than rounding.
// CHECK-LABEL: @approximation_in_f32{{$}}
// CHECK-NOT: gelu(
// CHECK: return
func.func @approximation_in_f32(%x: tensor<32x64xf32>) -> tensor<32x64xf32> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.pow_scalar"(%x) <{rhs = 3.000000e+00 : f32}> : (tensor<32x64xf32>) -> tensor<32x64xf32>
  %2 = "ttnn.full"(%0) <{fill_value = 4.471500e-02 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xf32>
  %3 = "ttnn.multiply"(%1, %2) : (tensor<32x64xf32>, tensor<1xf32>) -> tensor<32x64xf32>
  %4 = "ttnn.add"(%x, %3) : (tensor<32x64xf32>, tensor<32x64xf32>) -> tensor<32x64xf32>
  %5 = "ttnn.full"(%0) <{fill_value = 5.000000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xf32>
  %6 = "ttnn.multiply"(%x, %5) : (tensor<32x64xf32>, tensor<1xf32>) -> tensor<32x64xf32>
  %7 = "ttnn.full"(%0) <{fill_value = 0.797884583 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xf32>
  %8 = "ttnn.multiply"(%4, %7) : (tensor<32x64xf32>, tensor<1xf32>) -> tensor<32x64xf32>
  %9 = "ttnn.tanh"(%8) : (tensor<32x64xf32>) -> tensor<32x64xf32>
  %10 = "ttnn.full"(%0) <{fill_value = 1.000000e+00 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xf32>
  %11 = "ttnn.add"(%9, %10) : (tensor<32x64xf32>, tensor<1xf32>) -> tensor<32x64xf32>
  %12 = "ttnn.multiply"(%6, %11) : (tensor<32x64xf32>, tensor<32x64xf32>) -> tensor<32x64xf32>
  return %12 : tensor<32x64xf32>
}

// CHECK-LABEL: @softmax{{$}}
// CHECK: softmax(%x)
// CHECK-NOT: divide
// CHECK: return
func.func @softmax(%x: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.max"(%x) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %1 = "ttnn.subtract"(%x, %0) : (tensor<32x64xbf16>, tensor<32x1xbf16>) -> tensor<32x64xbf16>
  %2 = "ttnn.exp"(%1) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %3 = "ttnn.sum"(%2) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %4 = "ttnn.divide"(%2, %3) : (tensor<32x64xbf16>, tensor<32x1xbf16>) -> tensor<32x64xbf16>
  return %4 : tensor<32x64xbf16>
}

// CHECK-LABEL: @over_the_largest{{$}}
// CHECK-NOT: softmax(
// CHECK: return
func.func @over_the_largest(%x: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.exp"(%x) : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %1 = "ttnn.max"(%0) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %2 = "ttnn.divide"(%0, %1) : (tensor<32x64xbf16>, tensor<32x1xbf16>) -> tensor<32x64xbf16>
  return %2 : tensor<32x64xbf16>
}

// With no mask, no row can be hidden.
// CHECK-LABEL: @idle_guard{{$}}
// CHECK: softmax(
// CHECK-NOT: where
// CHECK: return
func.func @idle_guard(%a: tensor<32x64xbf16>, %b: tensor<64x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.matmul"(%a, %b) : (tensor<32x64xbf16>, tensor<64x64xbf16>) -> tensor<32x64xbf16>
  %2 = "ttnn.full"(%0) <{fill_value = 0xff800000 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %3 = "ttnn.eq"(%1, %2) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %4 = "ttnn.min"(%3) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %5 = "ttnn.full"(%0) <{fill_value = 0.000000e+00 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %6 = "ttnn.softmax"(%1) <{dimension = -1 : si32, numericStable = true}> : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %7 = "ttnn.where"(%4, %5, %6) : (tensor<32x1xbf16>, tensor<1xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %7 : tensor<32x64xbf16>
}

// CHECK-LABEL: @needed_guard{{$}}
// CHECK: softmax(%x)
// CHECK: where(
// CHECK: return
func.func @needed_guard(%x: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.full"(%0) <{fill_value = 0xff800000 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %2 = "ttnn.eq"(%x, %1) : (tensor<32x64xbf16>, tensor<1xbf16>) -> tensor<32x64xbf16>
  %3 = "ttnn.min"(%2) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %4 = "ttnn.full"(%0) <{fill_value = 0.000000e+00 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %5 = "ttnn.softmax"(%x) <{dimension = -1 : si32, numericStable = true}> : (tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %6 = "ttnn.where"(%3, %4, %5) : (tensor<32x1xbf16>, tensor<1xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %6 : tensor<32x64xbf16>
}
