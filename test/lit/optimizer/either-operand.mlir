// A value stays in L1 whether it reaches a multiply as the first operand or the second.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Global" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Greedy" --ttnn-check-memory | %brief | filecheck %s

!t = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
func.func @main(%x: !t, %y: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t
  %1 = "ttnn.multiply"(%y, %0) : (!t, !t) -> !t
  %2 = "ttnn.multiply"(%1, %y) : (!t, !t) -> !t
  %3 = "ttnn.exp"(%2) : (!t) -> !t
  return %3 : !t
}

// CHECK:      %0 = relu(%x) -> [[SHARDS:(height 64x1|block 8x8)]]
// CHECK-NEXT: %1 = multiply(%y, %0) -> [[SHARDS]]
// CHECK-NEXT: deallocate(%0)
// CHECK-NEXT: %2 = multiply(%1, %y) -> [[SHARDS]]
