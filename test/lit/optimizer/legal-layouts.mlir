// An op may be in DRAM, in interleaved L1, or sharded three ways. Options narrow or widen that.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding" --explain first -o /dev/null 2>&1 | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding max-legal-layouts=0" --ttnn-check-memory | %brief | filecheck %s --check-prefix NONE
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding tensor-l1-usage-cap=0.004" --ttnn-check-memory | %brief | filecheck %s --check-prefix CAPPED
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding row-major-enabled=true" --ttnn-check-memory | %brief | filecheck %s --check-prefix ROWS
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding mock-system-desc-arch=blackhole" --ttnn-check-memory | %brief | filecheck %s --check-prefix BLACKHOLE

!t = tensor<320x352xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<10x11x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!thin = tensor<64x64xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
func.func @main(%x: !t, %y: !thin) -> (!t, !thin) {
  %0 = "ttnn.relu"(%x) : (!t) -> !t loc("first")
  %1 = "ttnn.exp"(%0) : (!t) -> !t loc("second")
  %2 = "ttnn.relu"(%y) : (!thin) -> !thin loc("thin")
  return %1, %2 : !t, !thin
}

// 10 x 11 tiles fill at most 5 x 6 of Wormhole's cores, and all of Blackhole's.
// CHECK:     result: 320x352xbf16 in l1 block_sharded tile (64x64 on 5x6 cores)
// CHECK-DAG: force: override-output-layout=first=dram:interleaved:tile
// CHECK-DAG: force: override-output-layout=first=l1:interleaved:tile
// CHECK-DAG: force: override-output-layout=first=10x1:l1:height_sharded:tile
// CHECK-DAG: force: override-output-layout=first=1x11:l1:width_sharded:tile
// BLACKHOLE: relu(%x) -> block 10x11

// NONE:      relu(%x) -> l1
// NONE-NEXT: exp(%0) -> l1

// 8 KiB of block shards exceed a cap of 5 KiB. One tile a core does not.
// CAPPED: relu(%x) -> l1
// CAPPED: relu(%y) -> block 2x2

// ROWS: -> height 64x1 row_major "thin"
