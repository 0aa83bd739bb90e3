// A hazard, or a call that the model cannot vouch for, is a warning, and the exit code is 0.

// RUN: ttnn-opt %s --ttnn-check-memory --verify-diagnostics -o /dev/null
// RUN: ttnn-opt %s --ttnn-check-memory 2>&1 >/dev/null | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer 2>&1 >/dev/null | filecheck %s --check-prefix LEFT
// RUN: ttnn-opt %s --ttnn-strip-placement 2>&1 >/dev/null | filecheck %s --check-prefix LEFT

// CHECK-COUNT-9: warning:
// CHECK-NOT: error

!t = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!l1 = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <8x8>, memref<1x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <interleaved>>>
!shards = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x16>, memref<64x1x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <width_sharded>, core_ranges = <[#ttnn.core_range<(0,0), (7,1)>]>>>
!host = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2048x512xbf16, #ttnn.buffer_type<system_memory>>>>
!half = tensor<1024x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<32x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!rows = tensor<2048x3xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2048x3xbf16, #ttnn.buffer_type<dram>>, <interleaved>>>
!padded = tensor<2048x3xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <64x1>, memref<32x8xbf16, #ttnn.buffer_type<l1>>, <height_sharded>, core_ranges = <[#ttnn.core_range<(0,0), (7,7)>]>>>

func.func @hazard(%x: !t) -> !half {
  %0 = "ttnn.relu"(%x) : (!t) -> !shards
  // expected-warning @below {{is a hazard on a card: a slice of a sharded operand gives wrong values}}
  %1 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 0 : i32], ends = [1024 : i32, 512 : i32], step = [1 : i32, 1 : i32]}> : (!shards) -> !half
  return %1 : !half
}

func.func @unknown(%x: !t) -> !t {
  // expected-warning @below {{acme.mystery cannot be vouched for: it touches L1}}
  %0 = "acme.mystery"(%x) : (!t) -> !l1
  // expected-warning @below {{it has no rules and may need all of L1, where tensors are live}}
  %1 = "acme.mystery"(%x) : (!t) -> !t
  %2 = "ttnn.add"(%0, %1) : (!l1, !t) -> !t
  return %2 : !t
}

func.func @collective(%x: !l1) -> !t {
  // expected-warning @below {{collectives are proven only in DRAM}}
  %0 = "ttnn.all_reduce"(%x) <{cluster_axis = 1 : ui32, reduce_type = #ttcore.reduce_type<sum>}> : (!l1) -> !t
  return %0 : !t
}

func.func @padded_rows(%x: !padded) -> !rows {
  // expected-warning @below {{does not cover row-major shards that are wider than their tensor}}
  %0 = "ttnn.to_memory_config"(%x) : (!padded) -> !rows
  return %0 : !rows
}

// Outside L1, each doubt is told once a function, and also by the passes that leave the op there.
// LEFT:      warning: acme.other cannot be vouched for
// LEFT-NEXT: warning: ttnn.relu cannot be vouched for
// LEFT-NEXT: warning: ttnn.cumprod cannot be vouched for
// LEFT-NEXT: warning: ttnn.exp cannot be vouched for
func.func @outside_l1(%x: !t, %y: !host) -> (!t, !host) {
  // expected-warning @below {{acme.other is an unknown op}}
  %0 = "acme.other"(%x) : (!t) -> !t
  %1 = "acme.other"(%0) : (!t) -> !t
  // expected-warning @below {{the meaning of its novelty is unknown}}
  %2 = "ttnn.relu"(%1) <{novelty = true}> : (!t) -> !t
  // expected-warning @below {{the op model has no rules for it}}
  %3 = "ttnn.cumprod"(%2) <{dim = 0 : si32}> : (!t) -> !t
  // expected-warning @below {{it works on a host tensor}}
  %4 = "ttnn.exp"(%y) : (!host) -> !host
  return %3, %4 : !t, !host
}
