// The short branch of a fork goes first, so that the long one runs on through the join.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding short-branch-first=false" --ttnn-check-memory | %brief | filecheck %s --check-prefix OFF
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding join-sharding=false" --ttnn-check-memory | %brief | filecheck %s --check-prefix NO-JOINS

!t = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
func.func @main(%x: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t loc("fork")
  %1 = "ttnn.exp"(%0) : (!t) -> !t loc("long1")
  %2 = "ttnn.gelu"(%1) : (!t) -> !t loc("long2")
  %3 = "ttnn.neg"(%0) : (!t) -> !t loc("short")
  %4 = "ttnn.add"(%2, %3) : (!t, !t) -> !t loc("join")
  %5 = "ttnn.relu"(%4) : (!t) -> !t loc("last")
  return %5 : !t
}

// CHECK:      -> [[SHARDS:(height 64x1|block 8x8)]] "fork"
// CHECK-NEXT: %3 = neg(%0) -> [[SHARDS]] "short"
// CHECK-NEXT: %1 = exp(%0) -> [[SHARDS]] "long1"
// CHECK-NEXT: deallocate(%0)
// CHECK-NEXT: %2 = gelu(%1) -> [[SHARDS]] "long2"
// CHECK-NEXT: deallocate(%1)
// CHECK-NEXT: %4 = add(%2, %3) -> [[SHARDS]] "join"
// CHECK:      %5 = relu(%4) -> [[SHARDS]] "last"

// OFF: exp(%0)
// OFF: gelu(%1)
// OFF: neg(%0)

// NO-JOINS: add(%2, %3) -> l1 "join"
