// One operand of a sharded concat is evicted for an unknown op. The operands still agree.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Global override-output-layout=left=64x1,right=64x1,concat=64x1" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding override-output-layout=left=64x1,right=64x1,concat=64x1" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Greedy override-output-layout=left=64x1,right=64x1,concat=64x1" --ttnn-check-memory | %brief | filecheck %s

!t = tensor<2048x256xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x8x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!wide = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
func.func @main(%x: !t) -> !wide {
  %0 = "ttnn.relu"(%x) : (!t) -> !t loc("left")
  %1 = "ttnn.neg"(%0) : (!t) -> !t
  %2 = "acme.mystery"(%1) : (!t) -> !t
  %3 = "ttnn.exp"(%2) : (!t) -> !t loc("right")
  %4 = "ttnn.concat"(%0, %3) <{dim = 1 : si32}> : (!t, !t) -> !wide loc("concat")
  return %4 : !wide
}

// CHECK:      %0 = relu(%x) -> height 64x1
// CHECK:      [[SPILL:%[0-9]+]] = to_memory_config(%0) -> dram
// CHECK:      acme.mystery
// CHECK:      %3 = exp({{.*}}) -> height 64x1
// CHECK:      [[BACK:%[0-9]+]] = to_memory_config([[SPILL]]) -> height 64x1
// CHECK:      concat([[BACK]], %3) -> height 64x1
