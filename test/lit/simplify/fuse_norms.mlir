// Mean, RMS norm and layer norm from their expansions.

// RUN: %expand %s | ttnn-opt --ttnn-simplify --ttnn-check-memory | %shapes | filecheck %s

// CHECK-LABEL: @sum_over_count{{$}}
// CHECK-NOT: sum(
// CHECK: mean(%x)
// CHECK: return
func.func @sum_over_count(%x: tensor<32x64xbf16>) -> tensor<32x1xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.sum"(%x) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %2 = "ttnn.full"(%0) <{fill_value = 1.562500e-02 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %3 = "ttnn.multiply"(%1, %2) : (tensor<32x1xbf16>, tensor<1xbf16>) -> tensor<32x1xbf16>
  return %3 : tensor<32x1xbf16>
}

// CHECK-LABEL: @sum_over_another_number{{$}}
// CHECK: sum(%x)
// CHECK: multiply(
// CHECK: return
func.func @sum_over_another_number(%x: tensor<32x64xbf16>) -> tensor<32x1xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.sum"(%x) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %2 = "ttnn.full"(%0) <{fill_value = 3.125000e-02 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %3 = "ttnn.multiply"(%1, %2) : (tensor<32x1xbf16>, tensor<1xbf16>) -> tensor<32x1xbf16>
  return %3 : tensor<32x1xbf16>
}

// It sums in f32 by itself, so the casts go too.
// CHECK-LABEL: @rms_norm_in_f32{{$}}
// CHECK-NOT: typecast
// CHECK: rms_norm(%x, %w) -> 32x64xbf16
// CHECK-NOT: multiply
// CHECK: return
func.func @rms_norm_in_f32(%x: tensor<32x64xbf16>, %w: tensor<64xbf16> {parameter}) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.typecast"(%x) : (tensor<32x64xbf16>) -> tensor<32x64xf32>
  %2 = "ttnn.multiply"(%1, %1) : (tensor<32x64xf32>, tensor<32x64xf32>) -> tensor<32x64xf32>
  %3 = "ttnn.mean"(%2) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xf32>) -> tensor<32x1xf32>
  %4 = "ttnn.full"(%0) <{fill_value = 1.000000e-05 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xf32>
  %5 = "ttnn.add"(%3, %4) : (tensor<32x1xf32>, tensor<1xf32>) -> tensor<32x1xf32>
  %6 = "ttnn.rsqrt"(%5) : (tensor<32x1xf32>) -> tensor<32x1xf32>
  %7 = "ttnn.multiply"(%1, %6) : (tensor<32x64xf32>, tensor<32x1xf32>) -> tensor<32x64xf32>
  %8 = "ttnn.typecast"(%7) : (tensor<32x64xf32>) -> tensor<32x64xbf16>
  %9 = "ttnn.multiply"(%w, %8) : (tensor<64xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  return %9 : tensor<32x64xbf16>
}

// Its operand has digits that bf16 would lose.
// CHECK-LABEL: @norm_of_f32_values{{$}}
// CHECK: typecast(
// CHECK: rms_norm(
// CHECK: typecast(
// CHECK: return
func.func @norm_of_f32_values(%x: tensor<32x64xbf16>, %y: tensor<32x64xf32>) -> tensor<32x64xbf16> {
  %0 = "ttnn.typecast"(%x) : (tensor<32x64xbf16>) -> tensor<32x64xf32>
  %1 = "ttnn.add"(%0, %y) : (tensor<32x64xf32>, tensor<32x64xf32>) -> tensor<32x64xf32>
  %2 = "ttnn.rms_norm"(%1) <{epsilon = 1.000000e-05 : f32, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<32x64xf32>) -> tensor<32x64xf32>
  %3 = "ttnn.typecast"(%2) : (tensor<32x64xf32>) -> tensor<32x64xbf16>
  return %3 : tensor<32x64xbf16>
}

// CHECK-LABEL: @scaled_by_another_tensor{{$}}
// CHECK-NOT: rms_norm
// CHECK: return
func.func @scaled_by_another_tensor(%x: tensor<32x64xbf16>, %y: tensor<32x64xbf16>) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.multiply"(%y, %y) : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %2 = "ttnn.mean"(%1) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %3 = "ttnn.full"(%0) <{fill_value = 1.000000e-05 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %4 = "ttnn.add"(%2, %3) : (tensor<32x1xbf16>, tensor<1xbf16>) -> tensor<32x1xbf16>
  %5 = "ttnn.rsqrt"(%4) : (tensor<32x1xbf16>) -> tensor<32x1xbf16>
  %6 = "ttnn.multiply"(%x, %5) : (tensor<32x64xbf16>, tensor<32x1xbf16>) -> tensor<32x64xbf16>
  return %6 : tensor<32x64xbf16>
}

// CHECK-LABEL: @layer_norm{{$}}
// CHECK: layer_norm(%x, %w, %b)
// CHECK-NOT: add(
// CHECK: return
func.func @layer_norm(%x: tensor<32x64xbf16>, %w: tensor<64xbf16> {parameter}, %b: tensor<64xbf16> {parameter}) -> tensor<32x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.mean"(%x) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %2 = "ttnn.subtract"(%x, %1) : (tensor<32x64xbf16>, tensor<32x1xbf16>) -> tensor<32x64xbf16>
  %3 = "ttnn.multiply"(%2, %2) : (tensor<32x64xbf16>, tensor<32x64xbf16>) -> tensor<32x64xbf16>
  %4 = "ttnn.mean"(%3) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<32x64xbf16>) -> tensor<32x1xbf16>
  %5 = "ttnn.full"(%0) <{fill_value = 1.000000e-05 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %6 = "ttnn.add"(%4, %5) : (tensor<32x1xbf16>, tensor<1xbf16>) -> tensor<32x1xbf16>
  %7 = "ttnn.rsqrt"(%6) : (tensor<32x1xbf16>) -> tensor<32x1xbf16>
  %8 = "ttnn.multiply"(%2, %7) : (tensor<32x64xbf16>, tensor<32x1xbf16>) -> tensor<32x64xbf16>
  %9 = "ttnn.multiply"(%8, %w) : (tensor<32x64xbf16>, tensor<64xbf16>) -> tensor<32x64xbf16>
  %10 = "ttnn.add"(%9, %b) : (tensor<32x64xbf16>, tensor<64xbf16>) -> tensor<32x64xbf16>
  return %10 : tensor<32x64xbf16>
}

// CHECK-LABEL: @centred_along_another_axis{{$}}
// CHECK-NOT: layer_norm
// CHECK: return
func.func @centred_along_another_axis(%x: tensor<64x64xbf16>) -> tensor<64x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.mean"(%x) <{dim_arg = [0 : i32], keep_dim = true}> : (tensor<64x64xbf16>) -> tensor<1x64xbf16>
  %2 = "ttnn.subtract"(%x, %1) : (tensor<64x64xbf16>, tensor<1x64xbf16>) -> tensor<64x64xbf16>
  %3 = "ttnn.multiply"(%2, %2) : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %4 = "ttnn.mean"(%3) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<64x64xbf16>) -> tensor<64x1xbf16>
  %5 = "ttnn.full"(%0) <{fill_value = 1.000000e-05 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %6 = "ttnn.add"(%4, %5) : (tensor<64x1xbf16>, tensor<1xbf16>) -> tensor<64x1xbf16>
  %7 = "ttnn.rsqrt"(%6) : (tensor<64x1xbf16>) -> tensor<64x1xbf16>
  %8 = "ttnn.multiply"(%2, %7) : (tensor<64x64xbf16>, tensor<64x1xbf16>) -> tensor<64x64xbf16>
  return %8 : tensor<64x64xbf16>
}

// CHECK-LABEL: @weight_for_each_row{{$}}
// CHECK: rms_norm(%x)
// CHECK: multiply(
// CHECK: return
func.func @weight_for_each_row(%x: tensor<64x64xbf16>, %w: tensor<64x1xbf16> {parameter}) -> tensor<64x64xbf16> {
  %0 = "ttnn.rms_norm"(%x) <{epsilon = 1.000000e-05 : f32, operandSegmentSizes = array<i32: 1, 0, 0>}> : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %1 = "ttnn.multiply"(%0, %w) : (tensor<64x64xbf16>, tensor<64x1xbf16>) -> tensor<64x64xbf16>
  return %1 : tensor<64x64xbf16>
}
