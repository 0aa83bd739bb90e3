// Each policy on one fork, and the baseline.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Global" --ttnn-check-memory | %brief | filecheck %s --check-prefix GLOBAL
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding" --ttnn-check-memory | %brief | filecheck %s --check-prefix SHARDED
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Greedy" --ttnn-check-memory | %brief | filecheck %s --check-prefix SHARDED
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=GreedyL1Interleaved" --ttnn-check-memory | %brief | filecheck %s --check-prefix INTERLEAVED
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=BFInterleaved" --ttnn-check-memory | %brief | filecheck %s --check-prefix INTERLEAVED
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Global effort=4" --ttnn-check-memory | %brief | filecheck %s --check-prefix GLOBAL
// RUN: ttnn-opt %s --ttnn-optimizer --ttnn-strip-placement | %brief | filecheck %s --check-prefix STRIPPED

!t = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
func.func @main(%x: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t loc("fork")
  %1 = "ttnn.exp"(%0) : (!t) -> !t loc("exp")
  %2 = "ttnn.add"(%1, %0) : (!t, !t) -> !t loc("join")
  return %2 : !t
}

// Global has the join write the result to DRAM. Each tensor is freed after its last use.
// GLOBAL:      %0 = relu(%x) -> [[SHARDS:(height|block) .*]] "fork"
// GLOBAL-NEXT: %1 = exp(%0) -> [[SHARDS]] "exp"
// GLOBAL-NEXT: %2 = add(%1, %0) -> dram
// GLOBAL-NEXT: deallocate(%1)
// GLOBAL-NEXT: deallocate(%0)
// GLOBAL-NEXT: return %2

// SHARDED:      %0 = relu(%x) -> [[SHARDS:(height 64x1|block 8x8)]]
// SHARDED-NEXT: %1 = exp(%0) -> [[SHARDS]]
// SHARDED-NEXT: %2 = add(%1, %0) -> [[SHARDS]]
// SHARDED:      %3 = to_memory_config(%2) -> dram
// SHARDED-NEXT: deallocate(%2)
// SHARDED-NEXT: return %3

// INTERLEAVED:      %0 = relu(%x) -> l1
// INTERLEAVED-NEXT: %1 = exp(%0) -> l1
// INTERLEAVED-NEXT: %2 = add(%1, %0) -> l1
// INTERLEAVED:      %3 = to_memory_config(%2) -> dram

// STRIPPED:      %0 = relu(%x) -> dram
// STRIPPED-NEXT: %1 = exp(%0) -> dram
// STRIPPED-NEXT: %2 = add(%1, %0) -> dram
// STRIPPED-NOT:  to_memory_config
