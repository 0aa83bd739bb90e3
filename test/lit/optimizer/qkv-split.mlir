// No user of any result of a split runs before it, though its other operands are ready sooner.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Global" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=BFInterleaved" --ttnn-check-memory | %brief | filecheck %s

!qkv = tensor<2x64x384xbf16, #ttnn.ttnn_layout<(d0, d1, d2) -> (d0 * 64 + d1, d2), <1x1>, memref<4x12x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!h = tensor<2x2x64x64xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 128 + d1 * 64 + d2, d3), <1x1>, memref<8x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
func.func @main(%x: !qkv, %y: !h) -> (!h, !h, !h) {
  %0 = "ttnn.relu"(%y) : (!h) -> !h loc("other")
  %1 = "ttnn.exp"(%x) : (!qkv) -> !qkv loc("source")
  %2:3 = "ttnn.split_query_key_value_and_split_heads"(%1) <{num_heads = 2 : ui32, transpose_key = false}> : (!qkv) -> (!h, !h, !h) loc("split")
  %3 = "ttnn.add"(%0, %2#2) : (!h, !h) -> !h loc("value")
  %4 = "ttnn.add"(%0, %2#1) : (!h, !h) -> !h loc("key")
  %5 = "ttnn.add"(%0, %2#0) : (!h, !h) -> !h loc("query")
  return %3, %4, %5 : !h, !h, !h
}

// CHECK-NOT: add(
// CHECK:     %2:3 = split_query_key_value_and_split_heads
// CHECK-DAG: add(%0, %2#0)
// CHECK-DAG: add(%0, %2#1)
// CHECK-DAG: add(%0, %2#2)
