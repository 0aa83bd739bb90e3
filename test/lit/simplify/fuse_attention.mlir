// Attention in both forms, and its cache.

// RUN: %expand %s | ttnn-opt --ttnn-simplify --ttnn-check-memory | %shapes | filecheck %s

// CHECK-LABEL: @prefill{{$}}
// CHECK: scaled_dot_product_attention(%q, %k, %v, %mask)
// CHECK-NOT: matmul
// CHECK: return
func.func @prefill(%q: tensor<2x4x64x64xbf16>, %k: tensor<2x4x64x64xbf16>, %v: tensor<2x4x64x64xbf16>, %mask: tensor<1x1x64x64xbf16>) -> tensor<2x4x64x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.full"(%0) <{fill_value = 1.250000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %2 = "ttnn.multiply"(%q, %1) : (tensor<2x4x64x64xbf16>, tensor<1xbf16>) -> tensor<2x4x64x64xbf16>
  %3 = "ttnn.matmul"(%2, %k) <{transpose_b = true}> : (tensor<2x4x64x64xbf16>, tensor<2x4x64x64xbf16>) -> tensor<2x4x64x64xbf16>
  %4 = "ttnn.add"(%3, %mask) : (tensor<2x4x64x64xbf16>, tensor<1x1x64x64xbf16>) -> tensor<2x4x64x64xbf16>
  %5 = "ttnn.softmax"(%4) <{dimension = -1 : si32, numericStable = true}> : (tensor<2x4x64x64xbf16>) -> tensor<2x4x64x64xbf16>
  %6 = "ttnn.matmul"(%5, %v) : (tensor<2x4x64x64xbf16>, tensor<2x4x64x64xbf16>) -> tensor<2x4x64x64xbf16>
  return %6 : tensor<2x4x64x64xbf16>
}

// The kernel would attend to the padding of the mask's tiles.
// CHECK-LABEL: @masked_keys_in_part_tiles{{$}}
// CHECK: pad(%k) -> 2x4x64x64xbf16
// CHECK: pad(%mask)
// CHECK: scaled_dot_product_attention(%q, 
// CHECK: return
func.func @masked_keys_in_part_tiles(%q: tensor<2x4x256x64xbf16>, %k: tensor<2x4x50x64xbf16>, %v: tensor<2x4x50x64xbf16>, %mask: tensor<1x1x256x50xbf16>) -> tensor<2x4x256x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.full"(%0) <{fill_value = 1.250000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %2 = "ttnn.multiply"(%q, %1) : (tensor<2x4x256x64xbf16>, tensor<1xbf16>) -> tensor<2x4x256x64xbf16>
  %3 = "ttnn.matmul"(%2, %k) <{transpose_b = true}> : (tensor<2x4x256x64xbf16>, tensor<2x4x50x64xbf16>) -> tensor<2x4x256x50xbf16>
  %4 = "ttnn.add"(%3, %mask) : (tensor<2x4x256x50xbf16>, tensor<1x1x256x50xbf16>) -> tensor<2x4x256x50xbf16>
  %5 = "ttnn.softmax"(%4) <{dimension = -1 : si32, numericStable = true}> : (tensor<2x4x256x50xbf16>) -> tensor<2x4x256x50xbf16>
  %6 = "ttnn.matmul"(%5, %v) : (tensor<2x4x256x50xbf16>, tensor<2x4x50x64xbf16>) -> tensor<2x4x256x64xbf16>
  return %6 : tensor<2x4x256x64xbf16>
}

// The kernel gives the mean of the values, not zeros, where a query sees no key.
// CHECK-LABEL: @guard_moves_to_the_result{{$}}
// CHECK: scaled_dot_product_attention(%q, %k, %v, %mask)
// CHECK: max(%mask)
// CHECK: where(
// CHECK: return
func.func @guard_moves_to_the_result(%q: tensor<2x4x64x64xbf16>, %k: tensor<2x4x64x64xbf16>, %v: tensor<2x4x64x64xbf16>, %mask: tensor<1x1x64x64xbf16>) -> tensor<2x4x64x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.full"(%0) <{fill_value = 1.250000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %2 = "ttnn.multiply"(%q, %1) : (tensor<2x4x64x64xbf16>, tensor<1xbf16>) -> tensor<2x4x64x64xbf16>
  %3 = "ttnn.matmul"(%2, %k) <{transpose_b = true}> : (tensor<2x4x64x64xbf16>, tensor<2x4x64x64xbf16>) -> tensor<2x4x64x64xbf16>
  %4 = "ttnn.add"(%3, %mask) : (tensor<2x4x64x64xbf16>, tensor<1x1x64x64xbf16>) -> tensor<2x4x64x64xbf16>
  %5 = "ttnn.full"(%0) <{fill_value = 0xff800000 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %6 = "ttnn.eq"(%4, %5) : (tensor<2x4x64x64xbf16>, tensor<1xbf16>) -> tensor<2x4x64x64xbf16>
  %7 = "ttnn.min"(%6) <{dim_arg = [-1 : i32], keep_dim = true}> : (tensor<2x4x64x64xbf16>) -> tensor<2x4x64x1xbf16>
  %8 = "ttnn.full"(%0) <{fill_value = 0.000000e+00 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %9 = "ttnn.softmax"(%4) <{dimension = -1 : si32, numericStable = true}> : (tensor<2x4x64x64xbf16>) -> tensor<2x4x64x64xbf16>
  %10 = "ttnn.where"(%7, %8, %9) : (tensor<2x4x64x1xbf16>, tensor<1xbf16>, tensor<2x4x64x64xbf16>) -> tensor<2x4x64x64xbf16>
  %11 = "ttnn.matmul"(%10, %v) : (tensor<2x4x64x64xbf16>, tensor<2x4x64x64xbf16>) -> tensor<2x4x64x64xbf16>
  return %11 : tensor<2x4x64x64xbf16>
}

// The decode kernel would scale the mask too, so the query takes the scale.
// CHECK-LABEL: @decode{{$}}
// CHECK: multiply(
// CHECK: scaled_dot_product_attention_decode({{.*}}, %k, %v, 
// CHECK: return
func.func @decode(%q: tensor<1x8x8x64xbf16>, %k: tensor<8x8x128x64xbf16>, %v: tensor<8x8x128x64xbf16>, %mask: tensor<1x1x1x128xbf16>) -> tensor<1x8x8x64xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.reshape"(%q) <{shape = [8 : i32, 8 : i32, 1 : i32, 64 : i32]}> : (tensor<1x8x8x64xbf16>) -> tensor<8x8x1x64xbf16>
  %2 = "ttnn.matmul"(%1, %k) <{transpose_b = true}> : (tensor<8x8x1x64xbf16>, tensor<8x8x128x64xbf16>) -> tensor<8x8x1x128xbf16>
  %3 = "ttnn.full"(%0) <{fill_value = 1.250000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xbf16>
  %4 = "ttnn.multiply"(%2, %3) : (tensor<8x8x1x128xbf16>, tensor<1xbf16>) -> tensor<8x8x1x128xbf16>
  %5 = "ttnn.add"(%4, %mask) : (tensor<8x8x1x128xbf16>, tensor<1x1x1x128xbf16>) -> tensor<8x8x1x128xbf16>
  %6 = "ttnn.softmax"(%5) <{dimension = -1 : si32, numericStable = true}> : (tensor<8x8x1x128xbf16>) -> tensor<8x8x1x128xbf16>
  %7 = "ttnn.matmul"(%6, %v) : (tensor<8x8x1x128xbf16>, tensor<8x8x128x64xbf16>) -> tensor<8x8x1x64xbf16>
  %8 = "ttnn.reshape"(%7) <{shape = [1 : i32, 8 : i32, 8 : i32, 64 : i32]}> : (tensor<8x8x1x64xbf16>) -> tensor<1x8x8x64xbf16>
  return %8 : tensor<1x8x8x64xbf16>
}

// The kernels take no f32.
// CHECK-LABEL: @in_f32{{$}}
// CHECK-NOT: scaled_dot_product_attention
// CHECK: return
func.func @in_f32(%q: tensor<2x4x64x64xf32>, %k: tensor<2x4x64x64xf32>, %v: tensor<2x4x64x64xf32>) -> tensor<2x4x64x64xf32> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.full"(%0) <{fill_value = 1.250000e-01 : f32, shape = #ttnn.shape<1>}> : (!ttnn.device) -> tensor<1xf32>
  %2 = "ttnn.multiply"(%q, %1) : (tensor<2x4x64x64xf32>, tensor<1xf32>) -> tensor<2x4x64x64xf32>
  %3 = "ttnn.matmul"(%2, %k) <{transpose_b = true}> : (tensor<2x4x64x64xf32>, tensor<2x4x64x64xf32>) -> tensor<2x4x64x64xf32>
  %4 = "ttnn.softmax"(%3) <{dimension = -1 : si32, numericStable = true}> : (tensor<2x4x64x64xf32>) -> tensor<2x4x64x64xf32>
  %5 = "ttnn.matmul"(%4, %v) : (tensor<2x4x64x64xf32>, tensor<2x4x64x64xf32>) -> tensor<2x4x64x64xf32>
  return %5 : tensor<2x4x64x64xf32>
}

// CHECK-LABEL: @repeated_cache{{$}}
// CHECK: scaled_dot_product_attention(%q, %k, %v)
// CHECK: return
func.func @repeated_cache(%q: tensor<2x4x32x64xbf16>, %k: tensor<2x2x128x64xbf16>, %v: tensor<2x2x128x64xbf16>) -> tensor<2x4x32x64xbf16> {
  %0 = "ttnn.repeat_interleave"(%k) <{dim = 1 : si32, repeats = 2 : ui32}> : (tensor<2x2x128x64xbf16>) -> tensor<2x4x128x64xbf16>
  %1 = "ttnn.repeat_interleave"(%v) <{dim = 1 : si32, repeats = 2 : ui32}> : (tensor<2x2x128x64xbf16>) -> tensor<2x4x128x64xbf16>
  %2 = "ttnn.scaled_dot_product_attention"(%q, %0, %1) <{is_causal = false, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}> : (tensor<2x4x32x64xbf16>, tensor<2x4x128x64xbf16>, tensor<2x4x128x64xbf16>) -> tensor<2x4x32x64xbf16>
  return %2 : tensor<2x4x32x64xbf16>
}

// Here the queries that share a head are no neighbours.
// CHECK-LABEL: @cache_repeated_as_a_whole{{$}}
// CHECK: repeat(%k)
// CHECK: return
func.func @cache_repeated_as_a_whole(%q: tensor<2x4x32x64xbf16>, %k: tensor<2x2x128x64xbf16>, %v: tensor<2x2x128x64xbf16>) -> tensor<2x4x32x64xbf16> {
  %0 = "ttnn.repeat"(%k) <{repeat_dims = #ttnn.shape<1x2x1x1>}> : (tensor<2x2x128x64xbf16>) -> tensor<2x4x128x64xbf16>
  %1 = "ttnn.repeat"(%v) <{repeat_dims = #ttnn.shape<1x2x1x1>}> : (tensor<2x2x128x64xbf16>) -> tensor<2x4x128x64xbf16>
  %2 = "ttnn.scaled_dot_product_attention"(%q, %0, %1) <{is_causal = false, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}> : (tensor<2x4x32x64xbf16>, tensor<2x4x128x64xbf16>, tensor<2x4x128x64xbf16>) -> tensor<2x4x32x64xbf16>
  return %2 : tensor<2x4x32x64xbf16>
}

// CHECK-LABEL: @one_token{{$}}
// CHECK: scaled_dot_product_attention_decode({{.*}}, %k, %v, 
// CHECK: return
func.func @one_token(%q: tensor<1x8x8x64xbf16>, %k: tensor<8x8x128x64xbf16>, %v: tensor<8x8x128x64xbf16>, %mask: tensor<1x1x1x128xbf16>) -> tensor<1x8x8x64xbf16> {
  %0 = "ttnn.reshape"(%q) <{shape = [8 : i32, 8 : i32, 1 : i32, 64 : i32]}> : (tensor<1x8x8x64xbf16>) -> tensor<8x8x1x64xbf16>
  %1 = "ttnn.scaled_dot_product_attention"(%0, %k, %v, %mask) <{is_causal = false, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0>}> : (tensor<8x8x1x64xbf16>, tensor<8x8x128x64xbf16>, tensor<8x8x128x64xbf16>, tensor<1x1x1x128xbf16>) -> tensor<8x8x1x64xbf16>
  %2 = "ttnn.reshape"(%1) <{shape = [1 : i32, 8 : i32, 8 : i32, 64 : i32]}> : (tensor<8x8x1x64xbf16>) -> tensor<1x8x8x64xbf16>
  return %2 : tensor<1x8x8x64xbf16>
}

// CHECK-LABEL: @two_tokens{{$}}
// CHECK-NOT: _decode(
// CHECK: return
func.func @two_tokens(%q: tensor<1x8x16x64xbf16>, %k: tensor<8x8x128x64xbf16>, %v: tensor<8x8x128x64xbf16>, %mask: tensor<1x1x2x128xbf16>) -> tensor<1x8x16x64xbf16> {
  %0 = "ttnn.reshape"(%q) <{shape = [8 : i32, 8 : i32, 2 : i32, 64 : i32]}> : (tensor<1x8x16x64xbf16>) -> tensor<8x8x2x64xbf16>
  %1 = "ttnn.scaled_dot_product_attention"(%0, %k, %v, %mask) <{is_causal = false, operandSegmentSizes = array<i32: 1, 1, 1, 1, 0>}> : (tensor<8x8x2x64xbf16>, tensor<8x8x128x64xbf16>, tensor<8x8x128x64xbf16>, tensor<1x1x2x128xbf16>) -> tensor<8x8x2x64xbf16>
  %2 = "ttnn.reshape"(%1) <{shape = [1 : i32, 8 : i32, 16 : i32, 64 : i32]}> : (tensor<8x8x2x64xbf16>) -> tensor<1x8x16x64xbf16>
  return %2 : tensor<1x8x16x64xbf16>
}

// CHECK-LABEL: @fill_for_each_user{{$}}
// CHECK-NOT: fill_cache
// CHECK: paged_update_cache(%cache
// CHECK-NOT: _cache(
// CHECK: return
func.func @fill_for_each_user(%cache: tensor<4x2x64x64xbf16>, %x: tensor<4x2x1x64xbf16>) -> tensor<4x2x64x64xbf16> {
  %0 = "ttnn.slice_static"(%x) <{begins = [0 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [1 : i32, 2 : i32, 1 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<4x2x1x64xbf16>) -> tensor<1x2x1x64xbf16>
  "ttnn.fill_cache"(%cache, %0) <{batch_offset = 0 : i32}> : (tensor<4x2x64x64xbf16>, tensor<1x2x1x64xbf16>) -> ()
  %1 = "ttnn.slice_static"(%x) <{begins = [1 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [2 : i32, 2 : i32, 1 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<4x2x1x64xbf16>) -> tensor<1x2x1x64xbf16>
  "ttnn.fill_cache"(%cache, %1) <{batch_offset = 1 : i32}> : (tensor<4x2x64x64xbf16>, tensor<1x2x1x64xbf16>) -> ()
  %2 = "ttnn.slice_static"(%x) <{begins = [2 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [3 : i32, 2 : i32, 1 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<4x2x1x64xbf16>) -> tensor<1x2x1x64xbf16>
  "ttnn.fill_cache"(%cache, %2) <{batch_offset = 2 : i32}> : (tensor<4x2x64x64xbf16>, tensor<1x2x1x64xbf16>) -> ()
  %3 = "ttnn.slice_static"(%x) <{begins = [3 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [4 : i32, 2 : i32, 1 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<4x2x1x64xbf16>) -> tensor<1x2x1x64xbf16>
  "ttnn.fill_cache"(%cache, %3) <{batch_offset = 3 : i32}> : (tensor<4x2x64x64xbf16>, tensor<1x2x1x64xbf16>) -> ()
  return %cache : tensor<4x2x64x64xbf16>
}

// CHECK-LABEL: @users_out_of_order{{$}}
// CHECK-NOT: paged_update_cache
// CHECK: return
func.func @users_out_of_order(%cache: tensor<4x2x64x64xbf16>, %x: tensor<4x2x1x64xbf16>) -> tensor<4x2x64x64xbf16> {
  %0 = "ttnn.slice_static"(%x) <{begins = [1 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [2 : i32, 2 : i32, 1 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<4x2x1x64xbf16>) -> tensor<1x2x1x64xbf16>
  "ttnn.fill_cache"(%cache, %0) <{batch_offset = 0 : i32}> : (tensor<4x2x64x64xbf16>, tensor<1x2x1x64xbf16>) -> ()
  %1 = "ttnn.slice_static"(%x) <{begins = [0 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [1 : i32, 2 : i32, 1 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<4x2x1x64xbf16>) -> tensor<1x2x1x64xbf16>
  "ttnn.fill_cache"(%cache, %1) <{batch_offset = 1 : i32}> : (tensor<4x2x64x64xbf16>, tensor<1x2x1x64xbf16>) -> ()
  %2 = "ttnn.slice_static"(%x) <{begins = [2 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [3 : i32, 2 : i32, 1 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<4x2x1x64xbf16>) -> tensor<1x2x1x64xbf16>
  "ttnn.fill_cache"(%cache, %2) <{batch_offset = 2 : i32}> : (tensor<4x2x64x64xbf16>, tensor<1x2x1x64xbf16>) -> ()
  %3 = "ttnn.slice_static"(%x) <{begins = [3 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [4 : i32, 2 : i32, 1 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<4x2x1x64xbf16>) -> tensor<1x2x1x64xbf16>
  "ttnn.fill_cache"(%cache, %3) <{batch_offset = 3 : i32}> : (tensor<4x2x64x64xbf16>, tensor<1x2x1x64xbf16>) -> ()
  return %cache : tensor<4x2x64x64xbf16>
}
