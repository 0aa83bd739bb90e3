// What depends only on parameters runs once, and folds into weights where it can.

// RUN: %expand %s | ttnn-opt --ttnn-simplify --ttnn-check-memory | %shapes | filecheck %s

// CHECK-LABEL: @hoisted{{$}}
// CHECK-NEXT: load_cached(@hoisted_const_eval_0, [%w])
// CHECK-NEXT: %1 = sin(%x)
// CHECK-NEXT: %2 = add(
func.func @hoisted(%x: tensor<64x64xbf16>, %w: tensor<64x64xbf16> {parameter}) -> (tensor<64x64xbf16>) {
  %0 = "ttnn.exp"(%w) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %1 = "ttnn.sin"(%x) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %2 = "ttnn.add"(%0, %1) : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x64xbf16>
  return %2 : tensor<64x64xbf16>
}

// A cache is no constant, however it is marked.
// CHECK-LABEL: @updated_parameter{{$}}
// CHECK-NEXT: fill_cache(%cache, %new)
// CHECK-NEXT: %0 = exp(%cache)
func.func @updated_parameter(%cache: tensor<1x2x64x32xbf16> {parameter}, %new: tensor<1x2x32x32xbf16>) -> (tensor<1x2x64x32xbf16>) {
  "ttnn.fill_cache"(%cache, %new) <{batch_offset = 0 : i32}> : (tensor<1x2x64x32xbf16>, tensor<1x2x32x32xbf16>) -> ()
  %0 = "ttnn.exp"(%cache) : (tensor<1x2x64x32xbf16>) -> tensor<1x2x64x32xbf16>
  return %0 : tensor<1x2x64x32xbf16>
}

// CHECK-LABEL: @batch_norm{{$}}
// CHECK-NEXT: load_cached(
// CHECK-NEXT: conv2d(%x, %{{.*}}, %{{.*}}, %d)
// CHECK-NEXT: return
func.func @batch_norm(%x: tensor<1x1x64x32xbf16>, %w: host<32x32x3x3xbf16> {parameter}, %mean: tensor<1x32x1x1xbf16> {parameter}, %variance: tensor<1x32x1x1xbf16> {parameter}) -> (tensor<1x1x64x32xbf16>) {
  %d = "ttnn.get_device"() <{mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %0 = "ttnn.conv2d"(%x, %w, %d) <{batch_size = 1 : i32, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 32 : i32, input_height = 8 : i32, input_width = 8 : i32, kernel_size = array<i32: 3, 3>, out_channels = 32 : i32, padding = array<i32: 1, 1>, stride = array<i32: 1, 1>}> : (tensor<1x1x64x32xbf16>, host<32x32x3x3xbf16>, !ttnn.device) -> tensor<1x1x64x32xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 8 : i32, 8 : i32, 32 : i32]}> : (tensor<1x1x64x32xbf16>) -> tensor<1x8x8x32xbf16>
  %2 = "ttnn.permute"(%1) <{permutation = array<i64: 0, 3, 1, 2>}> : (tensor<1x8x8x32xbf16>) -> tensor<1x32x8x8xbf16>
  %3 = "ttnn.batch_norm_inference"(%2, %mean, %variance) <{epsilon = 1.0e-5 : f32, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}> : (tensor<1x32x8x8xbf16>, tensor<1x32x1x1xbf16>, tensor<1x32x1x1xbf16>) -> tensor<1x32x8x8xbf16>
  %4 = "ttnn.permute"(%3) <{permutation = array<i64: 0, 2, 3, 1>}> : (tensor<1x32x8x8xbf16>) -> tensor<1x8x8x32xbf16>
  %5 = "ttnn.reshape"(%4) <{shape = [1 : i32, 1 : i32, 64 : i32, 32 : i32]}> : (tensor<1x8x8x32xbf16>) -> tensor<1x1x64x32xbf16>
  return %5 : tensor<1x1x64x32xbf16>
}

// CHECK-LABEL: @batch_norm_of_inputs{{$}}
// CHECK: conv2d(
// CHECK: batch_norm_inference(
func.func @batch_norm_of_inputs(%x: tensor<1x1x64x32xbf16>, %w: host<32x32x3x3xbf16> {parameter}, %mean: tensor<1x32x1x1xbf16>, %variance: tensor<1x32x1x1xbf16> {parameter}) -> (tensor<1x1x64x32xbf16>) {
  %d = "ttnn.get_device"() <{mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %0 = "ttnn.conv2d"(%x, %w, %d) <{batch_size = 1 : i32, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 32 : i32, input_height = 8 : i32, input_width = 8 : i32, kernel_size = array<i32: 3, 3>, out_channels = 32 : i32, padding = array<i32: 1, 1>, stride = array<i32: 1, 1>}> : (tensor<1x1x64x32xbf16>, host<32x32x3x3xbf16>, !ttnn.device) -> tensor<1x1x64x32xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 8 : i32, 8 : i32, 32 : i32]}> : (tensor<1x1x64x32xbf16>) -> tensor<1x8x8x32xbf16>
  %2 = "ttnn.permute"(%1) <{permutation = array<i64: 0, 3, 1, 2>}> : (tensor<1x8x8x32xbf16>) -> tensor<1x32x8x8xbf16>
  %3 = "ttnn.batch_norm_inference"(%2, %mean, %variance) <{epsilon = 1.0e-5 : f32, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}> : (tensor<1x32x8x8xbf16>, tensor<1x32x1x1xbf16>, tensor<1x32x1x1xbf16>) -> tensor<1x32x8x8xbf16>
  %4 = "ttnn.permute"(%3) <{permutation = array<i64: 0, 2, 3, 1>}> : (tensor<1x32x8x8xbf16>) -> tensor<1x8x8x32xbf16>
  %5 = "ttnn.reshape"(%4) <{shape = [1 : i32, 1 : i32, 64 : i32, 32 : i32]}> : (tensor<1x8x8x32xbf16>) -> tensor<1x1x64x32xbf16>
  return %5 : tensor<1x1x64x32xbf16>
}

// CHECK-LABEL: @scales{{$}}
// CHECK-NEXT: load_cached(
// CHECK-NEXT: %2 = matmul(%x,
// CHECK-NEXT: return
func.func @scales(%x: tensor<64x64xbf16>, %w: tensor<64x32xbf16> {parameter}, %before: tensor<1x64xbf16> {parameter}, %after: tensor<1x32xbf16> {parameter}) -> (tensor<64x32xbf16>) {
  %0 = "ttnn.multiply"(%x, %before) : (tensor<64x64xbf16>, tensor<1x64xbf16>) -> tensor<64x64xbf16>
  %1 = "ttnn.matmul"(%0, %w) : (tensor<64x64xbf16>, tensor<64x32xbf16>) -> tensor<64x32xbf16>
  %2 = "ttnn.divide"(%1, %after) : (tensor<64x32xbf16>, tensor<1x32xbf16>) -> tensor<64x32xbf16>
  return %2 : tensor<64x32xbf16>
}

// The weight has no dimension for the rows.
// CHECK-LABEL: @scale_of_rows{{$}}
// CHECK-NEXT: %0 = matmul(%x, %w)
// CHECK-NEXT: %1 = multiply(%0, %rows)
func.func @scale_of_rows(%x: tensor<64x64xbf16>, %w: tensor<64x32xbf16> {parameter}, %rows: tensor<64x1xbf16> {parameter}) -> (tensor<64x32xbf16>) {
  %0 = "ttnn.matmul"(%x, %w) : (tensor<64x64xbf16>, tensor<64x32xbf16>) -> tensor<64x32xbf16>
  %1 = "ttnn.multiply"(%0, %rows) : (tensor<64x32xbf16>, tensor<64x1xbf16>) -> tensor<64x32xbf16>
  return %1 : tensor<64x32xbf16>
}

// A row and a column would merge into a whole matrix.
// CHECK-LABEL: @two_constants{{$}}
// CHECK-NEXT: load_cached({{.*}}, [%a, %b])
// CHECK-NEXT: %1 = add(%x,
// CHECK-NEXT: %2 = add(%1, %c)
func.func @two_constants(%x: tensor<64x64xbf16>, %a: tensor<1x64xbf16> {parameter}, %b: tensor<1x64xbf16> {parameter}, %c: tensor<64x1xbf16> {parameter}) -> (tensor<64x64xbf16>) {
  %0 = "ttnn.add"(%x, %a) : (tensor<64x64xbf16>, tensor<1x64xbf16>) -> tensor<64x64xbf16>
  %1 = "ttnn.add"(%0, %b) : (tensor<64x64xbf16>, tensor<1x64xbf16>) -> tensor<64x64xbf16>
  %2 = "ttnn.add"(%1, %c) : (tensor<64x64xbf16>, tensor<64x1xbf16>) -> tensor<64x64xbf16>
  return %2 : tensor<64x64xbf16>
}

// CHECK-LABEL: @patches{{$}}
// CHECK-NOT: x3xbf16
// CHECK: conv2d(
func.func @patches(%x: tensor<2x3x128x128xbf16>, %w: host<64x3x16x16xbf16> {parameter}) -> (tensor<1x1x128x64xbf16>) {
  %d = "ttnn.get_device"() <{mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %0 = "ttnn.permute"(%x) <{permutation = array<i64: 0, 2, 3, 1>}> : (tensor<2x3x128x128xbf16>) -> tensor<2x128x128x3xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 1 : i32, 32768 : i32, 3 : i32]}> : (tensor<2x128x128x3xbf16>) -> tensor<1x1x32768x3xbf16>
  %2 = "ttnn.conv2d"(%1, %w, %d) <{batch_size = 2 : i32, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 3 : i32, input_height = 128 : i32, input_width = 128 : i32, kernel_size = array<i32: 16, 16>, out_channels = 64 : i32, padding = array<i32: 0, 0>, stride = array<i32: 16, 16>}> : (tensor<1x1x32768x3xbf16>, host<64x3x16x16xbf16>, !ttnn.device) -> tensor<1x1x128x64xbf16>
  return %2 : tensor<1x1x128x64xbf16>
}

// With a whole tile of channels, there is nothing to gain.
// CHECK-LABEL: @wide_patches{{$}}
// CHECK: -> 1x1x32768x32xbf16
// CHECK: conv2d(
func.func @wide_patches(%x: tensor<2x32x128x128xbf16>, %w: host<64x32x16x16xbf16> {parameter}) -> (tensor<1x1x128x64xbf16>) {
  %d = "ttnn.get_device"() <{mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %0 = "ttnn.permute"(%x) <{permutation = array<i64: 0, 2, 3, 1>}> : (tensor<2x32x128x128xbf16>) -> tensor<2x128x128x32xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 1 : i32, 32768 : i32, 32 : i32]}> : (tensor<2x128x128x32xbf16>) -> tensor<1x1x32768x32xbf16>
  %2 = "ttnn.conv2d"(%1, %w, %d) <{batch_size = 2 : i32, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 32 : i32, input_height = 128 : i32, input_width = 128 : i32, kernel_size = array<i32: 16, 16>, out_channels = 64 : i32, padding = array<i32: 0, 0>, stride = array<i32: 16, 16>}> : (tensor<1x1x32768x32xbf16>, host<64x32x16x16xbf16>, !ttnn.device) -> tensor<1x1x128x64xbf16>
  return %2 : tensor<1x1x128x64xbf16>
}
