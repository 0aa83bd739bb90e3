// Each certain fault is an error at its op, and the exit code is 1.

// RUN: ttnn-opt %s --ttnn-check-memory --verify-diagnostics -o /dev/null
// RUN: not ttnn-opt %s --ttnn-check-memory 2>&1 | filecheck %s

!t = tensor<256x256xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<8x8x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!rows = tensor<256x256xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<256x256xbf16, #ttnn.buffer_type<dram>>, <interleaved>>>
!f32 = tensor<256x256xf32, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<8x8x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>>
!batches = tensor<2x128x256xbf16, #ttnn.ttnn_layout<(d0, d1, d2) -> (d0 * 128 + d1, d2), <1x1>, memref<8x8x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!big = tensor<4096x8192xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<128x256x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!big_l1 = tensor<4096x8192xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <8x8>, memref<1x512x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <interleaved>>>
!full = tensor<2048x20672xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x646x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!full_l1 = tensor<2048x20672xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <8x8>, memref<1x646x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <interleaved>>>
!huge = tensor<65536x65536xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2048x2048x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!by_width = tensor<256x256xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x8>, memref<8x1x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <width_sharded>, core_ranges = <[#ttnn.core_range<(0,0), (7,0)>]>>>
!by_height = tensor<256x256xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <8x1>, memref<1x8x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <height_sharded>, core_ranges = <[#ttnn.core_range<(0,0), (7,0)>]>>>
!image = tensor<1x1x2048x64xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 2048 + d1 * 2048 + d2, d3), <1x1>, memref<64x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!image_l1 = tensor<1x1x2048x64xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 2048 + d1 * 2048 + d2, d3), <64x1>, memref<1x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <height_sharded>, core_ranges = <[#ttnn.core_range<(0,0), (7,7)>]>>>
!w = tensor<64x64x3x3xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 192 + d1 * 3 + d2, d3), <1x1>, memref<12288x3xbf16, #ttnn.buffer_type<system_memory>>>>

func.func @overflow(%x: !big) -> !big_l1 {
  %0 = "ttnn.relu"(%x) : (!big) -> !big_l1
  // CHECK: faults.mlir:26:3: error: ttnn.exp overflows L1: it needs 1,048,576 B a core; 279,488 B are free
  // CHECK-NEXT: note: %0 (4096x8192xbf16 in l1 interleaved tile) holds 1,048,576 B at 0x5e000
  // expected-error @below {{overflows L1}}
  %1 = "ttnn.exp"(%0) : (!big_l1) -> !big_l1
  return %1 : !big_l1
}

func.func @clash(%x: !full) -> !full_l1 {
  // expected-error @below {{its circular buffers need 8,192 B a core; 5,056 B are free below the lowest tensor}}
  %0 = "ttnn.relu"(%x) : (!full) -> !full_l1
  return %0 : !full_l1
}

func.func @use_after_free(%x: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t
  "ttnn.deallocate"(%0) <{force = false}> : (!t) -> ()
  // CHECK: error: ttnn.exp uses %0 after it was freed by ttnn.deallocate on line 38
  // expected-error @below {{uses %0 after it was freed}}
  %1 = "ttnn.exp"(%0) : (!t) -> !t
  // expected-error @below {{frees %0 a second time}}
  "ttnn.deallocate"(%0) <{force = false}> : (!t) -> ()
  return %1 : !t
}

// A view outlives its operand, unless that is freed by force.
func.func @views(%x: !t, %y: !t) -> !batches {
  %0 = "ttnn.reshape"(%x) <{shape = [2 : i32, 128 : i32, 256 : i32]}> : (!t) -> !batches
  %1 = "ttnn.reshape"(%y) <{shape = [2 : i32, 128 : i32, 256 : i32]}> : (!t) -> !batches
  "ttnn.deallocate"(%x) <{force = false}> : (!t) -> ()
  "ttnn.deallocate"(%y) <{force = true}> : (!t) -> ()
  %2 = "ttnn.exp"(%0) : (!batches) -> !batches
  // expected-error @below {{uses %1 after it was freed}}
  %3 = "ttnn.add"(%2, %1) : (!batches, !batches) -> !batches
  return %3 : !batches
}

func.func @freed_by_a_convolution(%x: !image_l1, %w: !w) -> !image {
  %device = "ttnn.get_device"() <{mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %0 = "ttnn.conv2d"(%x, %w, %device) <{batch_size = 2 : i32, conv2d_config = #ttnn.conv2d_config<weights_dtype = bf16, deallocate_activation = true>, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 64 : i32, input_height = 32 : i32, input_width = 32 : i32, kernel_size = array<i32: 3, 3>, out_channels = 64 : i32, padding = array<i32: 1, 1, 1, 1>, stride = array<i32: 1, 1>}> : (!image_l1, !w, !ttnn.device) -> !image_l1
  // expected-error @below {{uses %x after it was freed by ttnn.conv2d}}
  %1 = "ttnn.add"(%0, %x) : (!image_l1, !image_l1) -> !image
  return %1 : !image
}

func.func @dram(%x: !huge) -> !huge {
  // expected-error @below {{@dram does not fit the chip's DRAM: 17,179,}}
  %0 = "ttnn.relu"(%x) : (!huge) -> !huge
  %1 = "ttnn.add"(%0, %x) : (!huge, !huge) -> !huge
  return %1 : !huge
}

func.func @wrong_declarations(%x: !t) -> (!rows, !f32) {
  // expected-error @below {{declares its result in dram interleaved row_major, but the library returns it in dram interleaved tile}}
  %0 = "ttnn.relu"(%x) : (!t) -> !rows
  // expected-error @below {{declares its result as f32, but the library returns it as bf16}}
  %1 = "ttnn.exp"(%x) : (!t) -> !f32
  return %0, %1 : !rows, !f32
}

func.func @refused(%x: !by_width, %w: !t) -> !by_height {
  // expected-error @below {{ttnn.matmul is refused by the library}}
  %0 = "ttnn.matmul"(%x, %w) <{transpose_a = false, transpose_b = false}> : (!by_width, !t) -> !by_height
  return %0 : !by_height
}

func.func @returns_freed(%x: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t
  "ttnn.deallocate"(%0) <{force = false}> : (!t) -> ()
  // expected-error @below {{return uses %0 after it was freed}}
  return %0 : !t
}
