// A bad override is an error that says what would work.

// RUN: not ttnn-opt %s --ttnn-optimizer=override-output-layout=stem.rleu=dram 2>&1 | filecheck %s --check-prefix NAME
// RUN: not ttnn-opt %s --ttnn-optimizer=override-output-layout=stem.relu=l1 2>&1 | filecheck %s --check-prefix SIZE

// NAME: error: override-output-layout: no op is named 'stem.rleu'; did you mean 'stem.relu'?

!t = tensor<8192x8192xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<256x256x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
func.func @main(%x: !t) -> !t {
  // SIZE: bad-overrides.mlir:12:3: error: override-output-layout=stem.relu=l1 leaves this relu no legal layout; the nearest legal choice is dram:interleaved:tile
  // SIZE-NEXT: note: the result alone needs 2,097,152 B a core, and L1 has 1,328,064 B
  %0 = "ttnn.relu"(%x) : (!t) -> !t loc("stem.relu")
  return %0 : !t
}
