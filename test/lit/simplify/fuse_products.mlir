// What a matmul or a convolution can do by itself, and matmuls of one operand.

// RUN: %expand %s | ttnn-opt --ttnn-simplify --ttnn-check-memory | %shapes | filecheck %s

// CHECK-LABEL: @bias_and_activation{{$}}
// CHECK: linear(%x, %w, %b)
// CHECK-NOT: gelu(
// CHECK: return
func.func @bias_and_activation(%x: tensor<64x64xbf16>, %w: tensor<64x96xbf16> {parameter}, %b: tensor<96xbf16> {parameter}) -> tensor<64x96xbf16> {
  %0 = "ttnn.matmul"(%x, %w) : (tensor<64x64xbf16>, tensor<64x96xbf16>) -> tensor<64x96xbf16>
  %1 = "ttnn.add"(%0, %b) : (tensor<64x96xbf16>, tensor<96xbf16>) -> tensor<64x96xbf16>
  %2 = "ttnn.gelu"(%1) : (tensor<64x96xbf16>) -> tensor<64x96xbf16>
  return %2 : tensor<64x96xbf16>
}

// CHECK-LABEL: @bias_for_each_row{{$}}
// CHECK: matmul(
// CHECK: add(
// CHECK: return
func.func @bias_for_each_row(%x: tensor<64x64xbf16>, %w: tensor<64x64xbf16> {parameter}, %b: tensor<64x1xbf16> {parameter}) -> tensor<64x64xbf16> {
  %0 = "ttnn.matmul"(%x, %w) : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %1 = "ttnn.add"(%0, %b) : (tensor<64x64xbf16>, tensor<64x1xbf16>) -> tensor<64x64xbf16>
  return %1 : tensor<64x64xbf16>
}

// CHECK-LABEL: @product_with_a_second_user{{$}}
// CHECK: matmul(
// CHECK: gelu(
// CHECK: return
func.func @product_with_a_second_user(%x: tensor<64x64xbf16>, %w: tensor<64x96xbf16> {parameter}) -> (tensor<64x96xbf16>, tensor<64x96xbf16>) {
  %0 = "ttnn.matmul"(%x, %w) : (tensor<64x64xbf16>, tensor<64x96xbf16>) -> tensor<64x96xbf16>
  %1 = "ttnn.gelu"(%0) : (tensor<64x96xbf16>) -> tensor<64x96xbf16>
  return %1, %0 : tensor<64x96xbf16>, tensor<64x96xbf16>
}

// CHECK-LABEL: @convolution{{$}}
// CHECK: conv2d(
// CHECK-NOT: {{add|relu}}(
// CHECK: return
func.func @convolution(%x: tensor<1x1x32x32xbf16>, %w: tensor<32x32x3x3xbf16> {parameter}, %b: tensor<32xbf16> {parameter}) -> tensor<1x1x32x32xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.conv2d"(%x, %w, %0) <{batch_size = 1 : i32, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 32 : i32, input_height = 4 : i32, input_width = 8 : i32, kernel_size = array<i32: 3, 3>, out_channels = 32 : i32, padding = array<i32: 1, 1>, stride = array<i32: 1, 1>}> : (tensor<1x1x32x32xbf16>, tensor<32x32x3x3xbf16>, !ttnn.device) -> tensor<1x1x32x32xbf16>
  %2 = "ttnn.add"(%1, %b) : (tensor<1x1x32x32xbf16>, tensor<32xbf16>) -> tensor<1x1x32x32xbf16>
  %3 = "ttnn.relu"(%2) : (tensor<1x1x32x32xbf16>) -> tensor<1x1x32x32xbf16>
  return %3 : tensor<1x1x32x32xbf16>
}

// A convolution's bias is prepared ahead of time.
// CHECK-LABEL: @bias_that_changes{{$}}
// CHECK: conv2d(
// CHECK: add(
// CHECK: return
func.func @bias_that_changes(%x: tensor<1x1x32x32xbf16>, %w: tensor<32x32x3x3xbf16> {parameter}, %b: tensor<32xbf16>) -> tensor<1x1x32x32xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.conv2d"(%x, %w, %0) <{batch_size = 1 : i32, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 32 : i32, input_height = 4 : i32, input_width = 8 : i32, kernel_size = array<i32: 3, 3>, out_channels = 32 : i32, padding = array<i32: 1, 1>, stride = array<i32: 1, 1>}> : (tensor<1x1x32x32xbf16>, tensor<32x32x3x3xbf16>, !ttnn.device) -> tensor<1x1x32x32xbf16>
  %2 = "ttnn.add"(%1, %b) : (tensor<1x1x32x32xbf16>, tensor<32xbf16>) -> tensor<1x1x32x32xbf16>
  return %2 : tensor<1x1x32x32xbf16>
}

// The library would drop the activation.
// CHECK-LABEL: @depthwise_in_one_dimension{{$}}
// CHECK: conv2d(
// CHECK: relu(
// CHECK: return
func.func @depthwise_in_one_dimension(%x: tensor<1x1x8x32xbf16>, %w: tensor<32x1x1x3xbf16> {parameter}) -> tensor<1x1x8x32xbf16> {
  %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %1 = "ttnn.conv2d"(%x, %w, %0) <{batch_size = 1 : i32, dilation = array<i32: 1, 1>, groups = 32 : i32, in_channels = 32 : i32, input_height = 1 : i32, input_width = 8 : i32, kernel_size = array<i32: 1, 3>, out_channels = 32 : i32, padding = array<i32: 0, 1>, stride = array<i32: 1, 1>}> : (tensor<1x1x8x32xbf16>, tensor<32x1x1x3xbf16>, !ttnn.device) -> tensor<1x1x8x32xbf16>
  %2 = "ttnn.relu"(%1) : (tensor<1x1x8x32xbf16>) -> tensor<1x1x8x32xbf16>
  return %2 : tensor<1x1x8x32xbf16>
}

// CHECK-LABEL: @narrow_products_merge{{$}}
// CHECK: matmul(%x, {{.*}} -> 32x96xbf16
// CHECK-NOT: matmul(
// CHECK: return
func.func @narrow_products_merge(%x: tensor<32x4096xbf16>, %u: tensor<4096x32xbf16> {parameter}, %v: tensor<4096x32xbf16> {parameter}, %w: tensor<4096x32xbf16> {parameter}) -> (tensor<32x32xbf16>, tensor<32x32xbf16>, tensor<32x32xbf16>) {
  %0 = "ttnn.matmul"(%x, %u) : (tensor<32x4096xbf16>, tensor<4096x32xbf16>) -> tensor<32x32xbf16>
  %1 = "ttnn.matmul"(%x, %v) : (tensor<32x4096xbf16>, tensor<4096x32xbf16>) -> tensor<32x32xbf16>
  %2 = "ttnn.matmul"(%x, %w) : (tensor<32x4096xbf16>, tensor<4096x32xbf16>) -> tensor<32x32xbf16>
  return %0, %1, %2 : tensor<32x32xbf16>, tensor<32x32xbf16>, tensor<32x32xbf16>
}

// CHECK-LABEL: @weights_that_change{{$}}
// CHECK: matmul(%x, %u)
// CHECK: matmul(%x, %v)
// CHECK: matmul(%x, %w)
// CHECK: return
func.func @weights_that_change(%x: tensor<32x4096xbf16>, %u: tensor<4096x32xbf16>, %v: tensor<4096x32xbf16>, %w: tensor<4096x32xbf16>) -> (tensor<32x32xbf16>, tensor<32x32xbf16>, tensor<32x32xbf16>) {
  %0 = "ttnn.matmul"(%x, %u) : (tensor<32x4096xbf16>, tensor<4096x32xbf16>) -> tensor<32x32xbf16>
  %1 = "ttnn.matmul"(%x, %v) : (tensor<32x4096xbf16>, tensor<4096x32xbf16>) -> tensor<32x32xbf16>
  %2 = "ttnn.matmul"(%x, %w) : (tensor<32x4096xbf16>, tensor<4096x32xbf16>) -> tensor<32x32xbf16>
  return %0, %1, %2 : tensor<32x32xbf16>, tensor<32x32xbf16>, tensor<32x32xbf16>
}

// CHECK-LABEL: @wide_product_splits{{$}}
// CHECK: matmul({{.*}} -> 512x256xbf16
// CHECK: matmul({{.*}} -> 512x256xbf16
// CHECK-NOT: {{slice_static|silu}}(
// CHECK: return
func.func @wide_product_splits(%x: tensor<512x32xbf16>, %w: tensor<32x512xbf16> {parameter}) -> tensor<512x256xbf16> {
  %0 = "ttnn.matmul"(%x, %w) : (tensor<512x32xbf16>, tensor<32x512xbf16>) -> tensor<512x512xbf16>
  %1 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 0 : i32], ends = [512 : i32, 256 : i32], step = [1 : i32, 1 : i32]}> : (tensor<512x512xbf16>) -> tensor<512x256xbf16>
  %2 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 256 : i32], ends = [512 : i32, 512 : i32], step = [1 : i32, 1 : i32]}> : (tensor<512x512xbf16>) -> tensor<512x256xbf16>
  %3 = "ttnn.silu"(%1) : (tensor<512x256xbf16>) -> tensor<512x256xbf16>
  %4 = "ttnn.multiply"(%3, %2) : (tensor<512x256xbf16>, tensor<512x256xbf16>) -> tensor<512x256xbf16>
  return %4 : tensor<512x256xbf16>
}

// CHECK-LABEL: @wide_product_is_returned{{$}}
// CHECK: matmul(%x, %w) -> 512x512xbf16
// CHECK-NOT: matmul(
// CHECK: return
func.func @wide_product_is_returned(%x: tensor<512x32xbf16>, %w: tensor<32x512xbf16> {parameter}) -> (tensor<512x256xbf16>, tensor<512x512xbf16>) {
  %0 = "ttnn.matmul"(%x, %w) : (tensor<512x32xbf16>, tensor<32x512xbf16>) -> tensor<512x512xbf16>
  %1 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 0 : i32], ends = [512 : i32, 256 : i32], step = [1 : i32, 1 : i32]}> : (tensor<512x512xbf16>) -> tensor<512x256xbf16>
  %2 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 256 : i32], ends = [512 : i32, 512 : i32], step = [1 : i32, 1 : i32]}> : (tensor<512x512xbf16>) -> tensor<512x256xbf16>
  %3 = "ttnn.silu"(%1) : (tensor<512x256xbf16>) -> tensor<512x256xbf16>
  %4 = "ttnn.multiply"(%3, %2) : (tensor<512x256xbf16>, tensor<512x256xbf16>) -> tensor<512x256xbf16>
  return %4, %0 : tensor<512x256xbf16>, tensor<512x512xbf16>
}

// CHECK-LABEL: @last_token{{$}}
// CHECK: slice_static(%x)
// CHECK: matmul(
// CHECK: return
func.func @last_token(%x: tensor<8x32x64xbf16>, %w: tensor<64x2048xbf16> {parameter}) -> tensor<8x1x2048xbf16> {
  %0 = "ttnn.matmul"(%x, %w) : (tensor<8x32x64xbf16>, tensor<64x2048xbf16>) -> tensor<8x32x2048xbf16>
  %1 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 31 : i32, 0 : i32], ends = [8 : i32, 32 : i32, 2048 : i32], step = [1 : i32, 1 : i32, 1 : i32]}> : (tensor<8x32x2048xbf16>) -> tensor<8x1x2048xbf16>
  return %1 : tensor<8x1x2048xbf16>
}

// CHECK-LABEL: @every_token_is_returned{{$}}
// CHECK: matmul(%x, %w)
// CHECK: slice_static(
// CHECK: return
func.func @every_token_is_returned(%x: tensor<8x32x64xbf16>, %w: tensor<64x2048xbf16> {parameter}) -> (tensor<8x1x2048xbf16>, tensor<8x32x2048xbf16>) {
  %0 = "ttnn.matmul"(%x, %w) : (tensor<8x32x64xbf16>, tensor<64x2048xbf16>) -> tensor<8x32x2048xbf16>
  %1 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 31 : i32, 0 : i32], ends = [8 : i32, 32 : i32, 2048 : i32], step = [1 : i32, 1 : i32, 1 : i32]}> : (tensor<8x32x2048xbf16>) -> tensor<8x1x2048xbf16>
  return %1, %0 : tensor<8x1x2048xbf16>, tensor<8x32x2048xbf16>
}
