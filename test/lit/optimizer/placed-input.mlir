// The input has a plan of its own, with a hazard: a slice of a sharded operand.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Global" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-strip-placement | %brief | filecheck %s --check-prefix STRIPPED
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-enabled=false override-output-layout=%%3=l1:interleaved" | %brief | filecheck %s --check-prefix STEERED

!t = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!shards = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x16>, memref<64x1x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <width_sharded>, core_ranges = <[#ttnn.core_range<(0,0), (7,1)>]>>>
!half = tensor<1024x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<32x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!l1 = tensor<1024x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <8x8>, memref<1x8x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <interleaved>>>
func.func @main(%x: !t) -> !half {
  %0 = "ttnn.relu"(%x) : (!t) -> !shards
  %1 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 0 : i32], ends = [1024 : i32, 512 : i32], step = [1 : i32, 1 : i32]}> : (!shards) -> !half
  %2 = "ttnn.to_memory_config"(%1) : (!half) -> !l1
  %3 = "ttnn.exp"(%2) : (!l1) -> !half
  return %3 : !half
}

// The slice gets an interleaved operand, and the input's own move is gone.
// CHECK:      [[SOURCE:%[0-9]+]] = {{relu.%x.|to_memory_config.%0.}} -> {{l1|dram}}
// CHECK:      %1 = slice_static([[SOURCE]])
// CHECK:      exp(%1)

// STRIPPED:      %0 = relu(%x) -> dram
// STRIPPED-NEXT: %1 = slice_static(%0) -> dram
// STRIPPED-NEXT: deallocate(%0)
// STRIPPED-NEXT: %3 = exp(%1) -> dram

// Without analysis, only the hazard and the overridden op change.
// STEERED:      %0 = relu(%x) -> width 1x16
// STEERED-NEXT: [[SOURCE:%[0-9]+]] = to_memory_config(%0) -> {{l1|dram}}
// STEERED:      %1 = slice_static([[SOURCE]]) -> dram
// STEERED-NEXT: deallocate
// STEERED-NEXT: [[MOVED:%[0-9]+]] = to_memory_config(%1) -> l1
// STEERED:      %3 = exp([[MOVED]]) -> l1
