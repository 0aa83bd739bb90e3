// A ReLU feeds two convolutions. Only the later one may free it, whatever the input said.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Global" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="override-conv2d-config=second=act_block_h_override#32:deallocate_activation#false" --ttnn-check-memory | filecheck %s --check-prefix CONFIG

!t = tensor<1x1x2048x64xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 2048 + d1 * 2048 + d2, d3), <1x1>, memref<64x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!w = tensor<64x64x3x3xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 192 + d1 * 3 + d2, d3), <1x1>, memref<12288x3xbf16, #ttnn.buffer_type<system_memory>>>>
func.func @main(%x: !t, %w: !w) -> !t {
  %device = "ttnn.get_device"() <{mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %0 = "ttnn.relu"(%x) : (!t) -> !t loc("relu")
  %1 = "ttnn.conv2d"(%0, %w, %device) <{batch_size = 2 : i32, conv2d_config = #ttnn.conv2d_config<weights_dtype = bf16, deallocate_activation = true>, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 64 : i32, input_height = 32 : i32, input_width = 32 : i32, kernel_size = array<i32: 3, 3>, out_channels = 64 : i32, padding = array<i32: 1, 1, 1, 1>, stride = array<i32: 1, 1>}> : (!t, !w, !ttnn.device) -> !t loc("first")
  %2 = "ttnn.conv2d"(%0, %w, %device) <{batch_size = 2 : i32, conv2d_config = #ttnn.conv2d_config<weights_dtype = bf16>, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 64 : i32, input_height = 32 : i32, input_width = 32 : i32, kernel_size = array<i32: 3, 3>, out_channels = 64 : i32, padding = array<i32: 1, 1, 1, 1>, stride = array<i32: 1, 1>}> : (!t, !w, !ttnn.device) -> !t loc("second")
  %3 = "ttnn.add"(%1, %2) : (!t, !t) -> !t loc("join")
  return %3 : !t
}

// CHECK:      %0 = relu(%x) -> height 64x1
// CHECK-NEXT: conv2d(%0, %w, %device) -> height 64x1 "first"
// CHECK-NEXT: conv2d(%0, %w, %device) -> height 64x1 frees its input "second"
// CHECK-NOT:  deallocate(%0)

// CONFIG:      deallocate_activation = false, act_block_h_override = 32{{.*}} loc("second")
// CONFIG-NEXT: "ttnn.deallocate"(%0)
