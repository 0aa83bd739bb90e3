// xDSL's own passes merge and drop ops only where no buffer can tell.

// RUN: ttnn-opt %s --cse --dce --canonicalize | filecheck %s
// RUN: ttnn-opt %s -p cse | filecheck %s
// RUN: xdsl-opt %s --allow-unregistered-dialect -p cse,dce,canonicalize | filecheck %s

!t = tensor<1x1x64x32xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 64 + d1 * 64 + d2, d3), <1x1>, memref<2x1x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!l1 = tensor<1x1x64x32xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 64 + d1 * 64 + d2, d3), <8x8>, memref<1x1x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <interleaved>>>
!v = tensor<2x1x32x32xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 32 + d1 * 32 + d2, d3), <1x1>, memref<2x1x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!id = tensor<ui32, #ttnn.trace_id>

// CHECK-LABEL: @merged
// CHECK-NEXT: %[[A:.*]] = "ttnn.relu"
// CHECK-NEXT: "ttnn.add"(%[[A]], %[[A]])
// CHECK-NEXT: return
func.func @merged(%x: !t) -> !t {
  %device = "ttnn.get_device"() : () -> !ttnn.device
  %dead = "ttnn.exp"(%x) : (!t) -> !t
  %a = "ttnn.relu"(%x) : (!t) -> !t
  %b = "ttnn.relu"(%x) : (!t) -> !t
  %y = "ttnn.add"(%a, %b) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @two_reads_across_a_fill
// CHECK-NEXT: "ttnn.exp"
// CHECK-NEXT: "ttnn.fill_cache"
// CHECK-NEXT: "ttnn.exp"
func.func @two_reads_across_a_fill(%cache: !t, %x: !t) -> !t {
  %old = "ttnn.exp"(%cache) : (!t) -> !t
  "ttnn.fill_cache"(%cache, %x) <{batch_offset = 0 : i32}> : (!t, !t) -> ()
  %new = "ttnn.exp"(%cache) : (!t) -> !t
  %y = "ttnn.subtract"(%new, %old) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @each_is_freed
// CHECK-NEXT: %[[A:.*]] = "ttnn.relu"
// CHECK-NEXT: %[[B:.*]] = "ttnn.relu"
// CHECK: "ttnn.deallocate"(%[[A]])
// CHECK-NEXT: "ttnn.deallocate"(%[[B]])
func.func @each_is_freed(%x: !t) -> !t {
  %a = "ttnn.relu"(%x) : (!t) -> !t
  %b = "ttnn.relu"(%x) : (!t) -> !t
  %y = "ttnn.add"(%a, %b) : (!t, !t) -> !t
  "ttnn.deallocate"(%a) : (!t) -> ()
  "ttnn.deallocate"(%b) : (!t) -> ()
  return %y : !t
}

// CHECK-LABEL: @a_convolution_frees_its_input
// CHECK: %[[A:.*]] = "ttnn.relu"
// CHECK-NEXT: %[[C:.*]] = "ttnn.conv2d"(%[[A]],
// CHECK-NEXT: %[[B:.*]] = "ttnn.relu"
// CHECK-NEXT: "ttnn.add"(%[[B]], %[[C]])
func.func @a_convolution_frees_its_input(%x: !t, %w: !t) -> !t {
  %device = "ttnn.get_device"() : () -> !ttnn.device
  %a = "ttnn.relu"(%x) : (!t) -> !t
  %c = "ttnn.conv2d"(%a, %w, %device) <{batch_size = 1 : i32, conv2d_config = #ttnn.conv2d_config<deallocate_activation = true>, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 32 : i32, input_height = 8 : i32, input_width = 8 : i32, kernel_size = array<i32: 1, 1>, out_channels = 32 : i32, padding = array<i32: 0, 0>, stride = array<i32: 1, 1>}> : (!t, !t, !ttnn.device) -> !t
  %b = "ttnn.relu"(%x) : (!t) -> !t
  %y = "ttnn.add"(%b, %c) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @updated_through_a_view
// CHECK-NEXT: "ttnn.zeros"
// CHECK-NEXT: "ttnn.zeros"
func.func @updated_through_a_view(%x: !t) -> !t {
  %a = "ttnn.zeros"() <{shape = #ttnn.shape<1x1x64x32>}> : () -> !t
  %b = "ttnn.zeros"() <{shape = #ttnn.shape<1x1x64x32>}> : () -> !t
  %view = "ttnn.reshape"(%b) <{shape = [2 : i32, 1 : i32, 32 : i32, 32 : i32]}> : (!t) -> !v
  "ttnn.fill_cache"(%view, %x) <{batch_offset = 0 : i32}> : (!v, !t) -> ()
  %y = "ttnn.subtract"(%a, %b) : (!t, !t) -> !t
  return %y : !t
}

// Sharing would keep the first in L1 for longer, and a caller may free or update each result.
// CHECK-LABEL: @in_l1_or_returned
// CHECK-COUNT-2: "ttnn.relu"
// CHECK-COUNT-2: "ttnn.exp"
func.func @in_l1_or_returned(%x: !t) -> (!t, !t, !t) {
  %a = "ttnn.relu"(%x) : (!t) -> !l1
  %b = "ttnn.relu"(%x) : (!t) -> !l1
  %y = "ttnn.add"(%a, %b) : (!l1, !l1) -> !t
  %c = "ttnn.exp"(%x) : (!t) -> !t
  %d = "ttnn.exp"(%x) : (!t) -> !t
  return %y, %c, %d : !t, !t, !t
}

// CHECK-LABEL: @collectives
// CHECK-COUNT-2: "ttnn.all_reduce"
func.func @collectives(%x: !t) -> !t {
  %a = "ttnn.all_reduce"(%x) <{cluster_axis = 1 : ui32, reduce_type = #ttcore.reduce_type<sum>}> : (!t) -> !t
  %unused = "ttnn.all_reduce"(%x) <{cluster_axis = 1 : ui32, reduce_type = #ttcore.reduce_type<sum>}> : (!t) -> !t
  return %a : !t
}

// CHECK-LABEL: @a_trace_updates_what_it_captured
// CHECK: "ttnn.exp"
// CHECK-NEXT: "ttnn.execute_trace"
// CHECK-NEXT: "ttnn.exp"
func.func @a_trace_updates_what_it_captured(%slot: !t, %id: !id) -> !t {
  %device = "ttnn.get_device"() : () -> !ttnn.device
  %old = "ttnn.exp"(%slot) : (!t) -> !t
  "ttnn.execute_trace"(%device, %id) : (!ttnn.device, !id) -> ()
  %new = "ttnn.exp"(%slot) : (!t) -> !t
  %y = "ttnn.subtract"(%new, %old) : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: @unknown
// CHECK-NEXT: "ttnn.exp"
// CHECK-NEXT: "ttnn.mystery"
// CHECK-NEXT: "ttnn.exp"
func.func @unknown(%x: !t) -> !t {
  %old = "ttnn.exp"(%x) : (!t) -> !t
  %unused = "ttnn.mystery"(%x) : (!t) -> !t
  %new = "ttnn.exp"(%x) : (!t) -> !t
  %y = "ttnn.subtract"(%new, %old) : (!t, !t) -> !t
  return %y : !t
}
