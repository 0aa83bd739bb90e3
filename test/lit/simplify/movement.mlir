// Reshapes, permutes, slices and concats that merge, cancel or move.

// RUN: %expand %s | ttnn-opt --ttnn-simplify --ttnn-check-memory | %shapes | filecheck %s

// CHECK-LABEL: @cancelling{{$}}
// CHECK-NOT: permute
// CHECK: reshape(
// CHECK-NOT: reshape
// CHECK: return
func.func @cancelling(%x: tensor<4x32x64xbf16>) -> (tensor<2x64x64xbf16>) {
  %0 = "ttnn.permute"(%x) <{permutation = array<i64: 2, 0, 1>}> : (tensor<4x32x64xbf16>) -> tensor<64x4x32xbf16>
  %1 = "ttnn.permute"(%0) <{permutation = array<i64: 1, 2, 0>}> : (tensor<64x4x32xbf16>) -> tensor<4x32x64xbf16>
  %2 = "ttnn.reshape"(%1) <{shape = [128 : i32, 64 : i32]}> : (tensor<4x32x64xbf16>) -> tensor<128x64xbf16>
  %3 = "ttnn.reshape"(%2) <{shape = [2 : i32, 64 : i32, 64 : i32]}> : (tensor<128x64xbf16>) -> tensor<2x64x64xbf16>
  %4 = "ttnn.exp"(%3) : (tensor<2x64x64xbf16>) -> tensor<2x64x64xbf16>
  return %4 : tensor<2x64x64xbf16>
}

// CHECK-LABEL: @not_cancelling{{$}}
// CHECK: permute(
// CHECK: cumsum(
// CHECK: permute(
func.func @not_cancelling(%x: tensor<32x32x32xbf16>) -> (tensor<32x32x32xbf16>) {
  %0 = "ttnn.permute"(%x) <{permutation = array<i64: 2, 0, 1>}> : (tensor<32x32x32xbf16>) -> tensor<32x32x32xbf16>
  %1 = "ttnn.cumsum"(%0) <{dim = 0 : si32}> : (tensor<32x32x32xbf16>) -> tensor<32x32x32xbf16>
  %2 = "ttnn.permute"(%1) <{permutation = array<i64: 1, 2, 0>}> : (tensor<32x32x32xbf16>) -> tensor<32x32x32xbf16>
  return %2 : tensor<32x32x32xbf16>
}

// CHECK-LABEL: @slice_of_one_part{{$}}
// CHECK-NEXT: %3 = exp(%y)
func.func @slice_of_one_part(%x: tensor<64x64xbf16>, %y: tensor<64x64xbf16>, %z: tensor<64x64xbf16>) -> (tensor<64x64xbf16>) {
  %0 = "ttnn.concat"(%x, %y) <{dim = 1 : si32}> : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x128xbf16>
  %1 = "ttnn.concat"(%0, %z) <{dim = 1 : si32}> : (tensor<64x128xbf16>, tensor<64x64xbf16>) -> tensor<64x192xbf16>
  %2 = "ttnn.slice_static"(%1) <{begins = [0 : i32, 64 : i32], ends = [64 : i32, 128 : i32], step = [1 : i32, 1 : i32]}> : (tensor<64x192xbf16>) -> tensor<64x64xbf16>
  %3 = "ttnn.exp"(%2) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  return %3 : tensor<64x64xbf16>
}

// CHECK-LABEL: @slice_across_parts{{$}}
// CHECK-NEXT: %0 = concat(%x, %y)
// CHECK-NEXT: %1 = slice_static(%0)
func.func @slice_across_parts(%x: tensor<64x64xbf16>, %y: tensor<64x64xbf16>) -> (tensor<64x64xbf16>) {
  %0 = "ttnn.concat"(%x, %y) <{dim = 1 : si32}> : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x128xbf16>
  %1 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 32 : i32], ends = [64 : i32, 96 : i32], step = [1 : i32, 1 : i32]}> : (tensor<64x128xbf16>) -> tensor<64x64xbf16>
  return %1 : tensor<64x64xbf16>
}

// Only concats along one dimension merge.
// CHECK-LABEL: @concats{{$}}
// CHECK-NEXT: %1 = concat(%x, %y, %x)
// CHECK-NEXT: %2 = concat(%1, %1)
func.func @concats(%x: tensor<64x64xbf16>, %y: tensor<64x64xbf16>) -> (tensor<128x192xbf16>) {
  %0 = "ttnn.concat"(%x, %y) <{dim = 1 : si32}> : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x128xbf16>
  %1 = "ttnn.concat"(%0, %x) <{dim = 1 : si32}> : (tensor<64x128xbf16>, tensor<64x64xbf16>) -> tensor<64x192xbf16>
  %2 = "ttnn.concat"(%1, %1) <{dim = 0 : si32}> : (tensor<64x192xbf16>, tensor<64x192xbf16>) -> tensor<128x192xbf16>
  return %2 : tensor<128x192xbf16>
}

// CHECK-LABEL: @stays_channels_last{{$}}
// CHECK-NEXT: add(%x, %y) -> 1x1x98x64
// CHECK-NEXT: relu(
// CHECK-NEXT: concat({{.*}}, %y) -> 1x1x98x128
// CHECK-NEXT: return
func.func @stays_channels_last(%x: tensor<1x1x98x64xbf16>, %y: tensor<1x1x98x64xbf16>) -> (tensor<1x1x98x128xbf16>) {
  %0 = "ttnn.reshape"(%x) <{shape = [2 : i32, 7 : i32, 7 : i32, 64 : i32]}> : (tensor<1x1x98x64xbf16>) -> tensor<2x7x7x64xbf16>
  %1 = "ttnn.permute"(%0) <{permutation = array<i64: 0, 3, 1, 2>}> : (tensor<2x7x7x64xbf16>) -> tensor<2x64x7x7xbf16>
  %2 = "ttnn.reshape"(%y) <{shape = [2 : i32, 7 : i32, 7 : i32, 64 : i32]}> : (tensor<1x1x98x64xbf16>) -> tensor<2x7x7x64xbf16>
  %3 = "ttnn.permute"(%2) <{permutation = array<i64: 0, 3, 1, 2>}> : (tensor<2x7x7x64xbf16>) -> tensor<2x64x7x7xbf16>
  %4 = "ttnn.add"(%1, %3) : (tensor<2x64x7x7xbf16>, tensor<2x64x7x7xbf16>) -> tensor<2x64x7x7xbf16>
  %5 = "ttnn.relu"(%4) : (tensor<2x64x7x7xbf16>) -> tensor<2x64x7x7xbf16>
  %6 = "ttnn.concat"(%5, %3) <{dim = 1 : si32}> : (tensor<2x64x7x7xbf16>, tensor<2x64x7x7xbf16>) -> tensor<2x128x7x7xbf16>
  %7 = "ttnn.permute"(%6) <{permutation = array<i64: 0, 2, 3, 1>}> : (tensor<2x128x7x7xbf16>) -> tensor<2x7x7x128xbf16>
  %8 = "ttnn.reshape"(%7) <{shape = [1 : i32, 1 : i32, 98 : i32, 128 : i32]}> : (tensor<2x7x7x128xbf16>) -> tensor<1x1x98x128xbf16>
  return %8 : tensor<1x1x98x128xbf16>
}

// Flat rows have no dimension along which to broadcast one vector for each image.
// CHECK-LABEL: @broadcast_splits_the_rows{{$}}
// CHECK: reshape(
// CHECK: multiply({{.*}}) -> 2x
// CHECK: reshape(
func.func @broadcast_splits_the_rows(%x: tensor<1x1x98x64xbf16>, %y: tensor<2x1x1x64xbf16>) -> (tensor<1x1x98x64xbf16>) {
  %0 = "ttnn.reshape"(%x) <{shape = [2 : i32, 7 : i32, 7 : i32, 64 : i32]}> : (tensor<1x1x98x64xbf16>) -> tensor<2x7x7x64xbf16>
  %1 = "ttnn.multiply"(%0, %y) : (tensor<2x7x7x64xbf16>, tensor<2x1x1x64xbf16>) -> tensor<2x7x7x64xbf16>
  %2 = "ttnn.reshape"(%1) <{shape = [1 : i32, 1 : i32, 98 : i32, 64 : i32]}> : (tensor<2x7x7x64xbf16>) -> tensor<1x1x98x64xbf16>
  return %2 : tensor<1x1x98x64xbf16>
}

// CHECK-LABEL: @kept_dimension{{$}}
// CHECK-NEXT: %1 = max(%x) -> 64x1xbf16
// CHECK-NEXT: return
func.func @kept_dimension(%x: tensor<64x64xbf16>) -> (tensor<64x1xbf16>) {
  %0 = "ttnn.max"(%x) <{dim_arg = [1 : i32], keep_dim = false}> : (tensor<64x64xbf16>) -> tensor<64xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [64 : i32, 1 : i32]}> : (tensor<64xbf16>) -> tensor<64x1xbf16>
  return %1 : tensor<64x1xbf16>
}

// CHECK-LABEL: @other_dimension{{$}}
// CHECK: max(%x)
// CHECK: reshape(
func.func @other_dimension(%x: tensor<64x64xbf16>) -> (tensor<2x32xbf16>) {
  %0 = "ttnn.max"(%x) <{dim_arg = [1 : i32], keep_dim = false}> : (tensor<64x64xbf16>) -> tensor<64xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [2 : i32, 32 : i32]}> : (tensor<64xbf16>) -> tensor<2x32xbf16>
  return %1 : tensor<2x32xbf16>
}

// CHECK-LABEL: @reduces_first{{$}}
// CHECK-NEXT: sum(%x)
// CHECK: permute(
func.func @reduces_first(%x: tensor<8x64x64x256xbf16>) -> (tensor<8x256x64xbf16>) {
  %0 = "ttnn.permute"(%x) <{permutation = array<i64: 0, 3, 1, 2>}> : (tensor<8x64x64x256xbf16>) -> tensor<8x256x64x64xbf16>
  %1 = "ttnn.sum"(%0) <{dim_arg = [2 : i32], keep_dim = false}> : (tensor<8x256x64x64xbf16>) -> tensor<8x256x64xbf16>
  return %1 : tensor<8x256x64xbf16>
}

// CHECK-LABEL: @pools_a_flat_batch{{$}}
// CHECK-NOT: permute
// CHECK: {{avg_pool2d|mean}}(
// CHECK-NOT: permute
// CHECK: return
func.func @pools_a_flat_batch(%x: tensor<1x1x784x256xbf16>) -> (tensor<16x256xbf16>) {
  %0 = "ttnn.reshape"(%x) <{shape = [16 : i32, 7 : i32, 7 : i32, 256 : i32]}> : (tensor<1x1x784x256xbf16>) -> tensor<16x7x7x256xbf16>
  %1 = "ttnn.permute"(%0) <{permutation = array<i64: 0, 3, 1, 2>}> : (tensor<16x7x7x256xbf16>) -> tensor<16x256x7x7xbf16>
  %2 = "ttnn.mean"(%1) <{dim_arg = [2 : i32, 3 : i32], keep_dim = false}> : (tensor<16x256x7x7xbf16>) -> tensor<16x256xbf16>
  return %2 : tensor<16x256xbf16>
}

// The library pools only in bf16.
// CHECK-LABEL: @no_pool_of_f32{{$}}
// CHECK-NOT: pool
// CHECK: mean(
// CHECK-NOT: pool
// CHECK: return
func.func @no_pool_of_f32(%x: tensor<1x1x784x256xf32>) -> (tensor<16x256xf32>) {
  %0 = "ttnn.reshape"(%x) <{shape = [16 : i32, 7 : i32, 7 : i32, 256 : i32]}> : (tensor<1x1x784x256xf32>) -> tensor<16x7x7x256xf32>
  %1 = "ttnn.permute"(%0) <{permutation = array<i64: 0, 3, 1, 2>}> : (tensor<16x7x7x256xf32>) -> tensor<16x256x7x7xf32>
  %2 = "ttnn.mean"(%1) <{dim_arg = [2 : i32, 3 : i32], keep_dim = false}> : (tensor<16x256x7x7xf32>) -> tensor<16x256xf32>
  return %2 : tensor<16x256xf32>
}

// CHECK-LABEL: @rows_for_odd_shapes{{$}}
// CHECK-NEXT: %2 = concat(%y, %x) -> 4x50x256xbf16 rows
// CHECK-NEXT: %3 = reshape(%2) -> 200x256xbf16 rows
// CHECK-NEXT: to_layout(%3)
func.func @rows_for_odd_shapes(%x: rows<4x49x256xbf16>, %y: rows<4x1x256xbf16>) -> (tensor<200x256xbf16>) {
  %0 = "ttnn.to_layout"(%x) : (rows<4x49x256xbf16>) -> tensor<4x49x256xbf16>
  %1 = "ttnn.to_layout"(%y) : (rows<4x1x256xbf16>) -> tensor<4x1x256xbf16>
  %2 = "ttnn.concat"(%1, %0) <{dim = 1 : si32}> : (tensor<4x1x256xbf16>, tensor<4x49x256xbf16>) -> tensor<4x50x256xbf16>
  %3 = "ttnn.reshape"(%2) <{shape = [200 : i32, 256 : i32]}> : (tensor<4x50x256xbf16>) -> tensor<200x256xbf16>
  return %3 : tensor<200x256xbf16>
}

// CHECK-LABEL: @pool_pads_itself{{$}}
// CHECK-NOT: pad(
// CHECK: max_pool2d(
func.func @pool_pads_itself(%x: tensor<1x16x16x64xbf16>) -> (rows<1x1x64x64xbf16>) {
  %0 = "ttnn.pad"(%x) <{padding = array<i32: 0, 0, 1, 1, 1, 1, 0, 0>, use_multicore = true, value = 0xFF800000 : f32}> : (tensor<1x16x16x64xbf16>) -> tensor<1x18x18x64xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 1 : i32, 324 : i32, 64 : i32]}> : (tensor<1x18x18x64xbf16>) -> tensor<1x1x324x64xbf16>
  %2 = "ttnn.max_pool2d"(%1) <{batch_size = 1 : si32, ceil_mode = false, channels = 64 : si32, dilation = array<i32: 1, 1>, input_height = 18 : si32, input_width = 18 : si32, kernel_size = array<i32: 3, 3>, padding = array<i32: 0, 0>, stride = array<i32: 2, 2>}> : (tensor<1x1x324x64xbf16>) -> rows<1x1x64x64xbf16>
  return %2 : rows<1x1x64x64xbf16>
}

// A maximum pool pads with minus infinity.
// CHECK-LABEL: @pool_of_zero_padding{{$}}
// CHECK: pad(
// CHECK: max_pool2d(
func.func @pool_of_zero_padding(%x: tensor<1x16x16x64xbf16>) -> (rows<1x1x64x64xbf16>) {
  %0 = "ttnn.pad"(%x) <{padding = array<i32: 0, 0, 1, 1, 1, 1, 0, 0>, use_multicore = true, value = 0.0 : f32}> : (tensor<1x16x16x64xbf16>) -> tensor<1x18x18x64xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 1 : i32, 324 : i32, 64 : i32]}> : (tensor<1x18x18x64xbf16>) -> tensor<1x1x324x64xbf16>
  %2 = "ttnn.max_pool2d"(%1) <{batch_size = 1 : si32, ceil_mode = false, channels = 64 : si32, dilation = array<i32: 1, 1>, input_height = 18 : si32, input_width = 18 : si32, kernel_size = array<i32: 3, 3>, padding = array<i32: 0, 0>, stride = array<i32: 2, 2>}> : (tensor<1x1x324x64xbf16>) -> rows<1x1x64x64xbf16>
  return %2 : rows<1x1x64x64xbf16>
}
